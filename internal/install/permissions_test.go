package install

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/test/expect"
)

const policyName = "machina-bootstrap-tokens"

func token(groups string) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootstrap-token-abc123"},
		Type:       corev1.SecretTypeBootstrapToken,
	}
	if groups != "" {
		secret.StringData = map[string]string{"auth-extra-groups": groups}
	}
	return secret
}

func opaque(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name}}
}

// asController returns a client with the ServiceAccount's rights, once the policy is in force.
func asController(t *testing.T) client.Client {
	t.Helper()
	installExternal(t)
	rc := rest.CopyConfig(server.Config)
	rc.Impersonate.UserName = serviceAccount
	c, err := client.New(rc, client.Options{})
	expect.NoError(t, err)
	expect.Eventually(t, "the policy is in force", func() bool {
		err := c.Create(t.Context(), opaque("other"), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), policyName)
	})
	return c
}

func TestThePolicyHoldsTheControllerToBootstrapTokens(t *testing.T) {
	controller := asController(t)
	misnamed, ofAccount := token(""), opaque("bootstrap-token-abc123")
	misnamed.Name = "other"
	ofAccount.Type = corev1.SecretTypeServiceAccountToken
	ofAccount.Annotations = map[string]string{corev1.ServiceAccountNameKey: "default"}
	for _, secret := range []*corev1.Secret{misnamed, ofAccount, opaque("bootstrap-token-abc123")} {
		expect.Error(t, controller.Create(t.Context(), secret, client.DryRunAll), "only the Secrets of bootstrap tokens")
	}

	for _, groups := range []string{"", "system:bootstrappers:machina:0b6f7a52-3c1e-4d89-9f00-5e2a1c7d8b34"} {
		expect.NoError(t, controller.Create(t.Context(), token(groups)))
		expect.NoError(t, controller.Delete(t.Context(), token(groups)))
	}

	others := opaque("others")
	create(t, others)
	expect.Error(t, controller.Delete(t.Context(), others), "only the Secrets of bootstrap tokens")
}

const tokenGroup = "system:bootstrappers:machina"

// The policy decodes base64 by hand, so every character has to be tried in every place of a block.
func TestThePolicyAdmitsATokenOnlyIfEveryGroupIsMachinas(t *testing.T) {
	controller := asController(t)
	const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789:-"
	prefixes := []string{
		tokenGroup, tokenGroup, tokenGroup, tokenGroup + ":" + alphabet,
		"system:bootstrappers:kubeadm:", "system:bootstrappers:machin:", "x" + tokenGroup,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		groups := make([]string, 1+random.IntN(3))
		for i := range groups {
			groups[i] = prefixes[random.IntN(len(prefixes))] + alphabet[:random.IntN(6)]
		}
		foreign := slices.ContainsFunc(groups, func(g string) bool { return !strings.HasPrefix(g, tokenGroup) })
		err := controller.Create(t.Context(), token(strings.Join(groups, ",")), client.DryRunAll)
		if foreign {
			expect.Error(t, err, "must begin with system:bootstrappers:machina")
		} else if err != nil {
			t.Errorf("%q: %v", groups, err)
		}
	}
}

func TestTheBindingsGrantWhatIsNeededAndNoMore(t *testing.T) {
	installExternal(t)
	type attributes = authorizationv1.ResourceAttributes
	csr := func(subresource string) attributes {
		return attributes{Verb: "create", Group: "certificates.k8s.io", Resource: "certificatesigningrequests", Subresource: subresource}
	}
	// Grants come first: once they hold, the authorizer has seen the bindings and a refusal means something.
	for _, c := range []struct {
		name, user, group string
		request           attributes
		want              bool
	}{
		{"the controller watches nodes", serviceAccount, "", attributes{Verb: "watch", Resource: "nodes"}, true},
		{"it watches its own Secrets", serviceAccount, "", attributes{Verb: "watch", Resource: "secrets", Namespace: "unbounded-kube"}, true},
		{"it reads cluster-info", serviceAccount, "", attributes{Verb: "get", Resource: "configmaps", Namespace: "kube-public"}, true},
		{"it mints tokens", serviceAccount, "", attributes{Verb: "create", Resource: "secrets", Namespace: "kube-system"}, true},
		{"a token asks for a certificate", "token", "system:bootstrappers", csr(""), true},
		{"a node renews its own", "node", "system:nodes", csr("selfnodeclient"), true},
		{"a token gets none without machina", "token", "system:bootstrappers", csr("nodeclient"), false},
		{"the controller reads no other namespace's Secrets", serviceAccount, "", attributes{Verb: "get", Resource: "secrets", Namespace: "default"}, false},
		{"it lists none in kube-system", serviceAccount, "", attributes{Verb: "list", Resource: "secrets", Namespace: "kube-system"}, false},
	} {
		expect.Eventually(t, c.name, func() bool {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: c.user, Groups: []string{c.group}, ResourceAttributes: &c.request,
			}}
			expect.NoError(t, server.Client.Create(t.Context(), review))
			return review.Status.Allowed == c.want
		})
	}
}
