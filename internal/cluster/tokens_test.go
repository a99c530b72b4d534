package cluster

import (
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func newMachine() *v1alpha3.Machine {
	return &v1alpha3.Machine{ObjectMeta: metav1.ObjectMeta{Name: "rack1-07", UID: uuid.NewUUID()}}
}

// freshTokens remembers nothing, like a controller that has just started.
func freshTokens() (*Tokens, *calls) {
	kube, calls := recording(controllerConfig())
	return NewTokens(kube, ClusterInfo{}), calls
}

func mint(t *testing.T, tokens *Tokens, m *v1alpha3.Machine) (token, secretName string) {
	t.Helper()
	token, err := tokens.Mint(t.Context(), m, time.Hour)
	expect.NoError(t, err)
	return token, "bootstrap-token-" + token[:6]
}

// whoIs waits until the API server knows the token.
func whoIs(t *testing.T, token string) (user authenticationv1.UserInfo) {
	t.Helper()
	rc := rest.AnonymousClientConfig(adminConfig())
	rc.BearerToken = token
	reviews := kubernetes.NewForConfigOrDie(rc).AuthenticationV1().SelfSubjectReviews()
	expect.Eventually(t, "the token is accepted", func() bool {
		review, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		user = review.Status.UserInfo
		return err == nil
	})
	return user
}

func operatorsToken(id string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": id, "token-secret": "0123456789abcdef", "usage-bootstrap-authentication": "true"},
	}
}

func TestATokenCostsOneCreateAndOneDelete(t *testing.T) {
	m := newMachine()
	tokens, calls := freshTokens()
	token, name := mint(t, tokens, m)
	calls.expect(t, "POST")

	user := whoIs(t, token)
	if !HoldsMintedToken(m, user.Username, user.Groups) || HoldsMintedToken(newMachine(), user.Username, user.Groups) || MachineUID(user.Groups) != m.UID {
		t.Errorf("the holder is %+v, which should be this Machine's and no other's", user)
	}
	var secret corev1.Secret
	expect.NoError(t, server.Client.Get(t.Context(), client.ObjectKey{Namespace: "kube-system", Name: name}, &secret))
	if expires, err := time.Parse(time.RFC3339, string(secret.Data["expiration"])); err != nil || time.Until(expires) > time.Hour {
		t.Errorf("the token expires at %s, %v", expires, err)
	}

	expect.NoError(t, tokens.Revoke(t.Context(), m))
	calls.expect(t, "DELETE")
	if secretExists(t, name) {
		t.Error("the token is still there")
	}
	expect.NoError(t, tokens.Revoke(t.Context(), m))
}

func TestMintReplacesAndRevokeFindsATokenAcrossRestarts(t *testing.T) {
	m := newMachine()
	tokens, _ := freshTokens()
	last, name := mint(t, tokens, m)
	restarted, _ := freshTokens()
	for _, minter := range []*Tokens{tokens, restarted} {
		token, _ := mint(t, minter, m)
		if stored, err := tokens.Read(t.Context(), name); err != nil || stored != token || token == last {
			t.Fatalf("the new token did not replace the old: %v", err)
		}
		last = token
	}
	// This one remembers a Secret that has since been replaced.
	expect.NoError(t, tokens.Revoke(t.Context(), m))
	if secretExists(t, name) {
		t.Error("the token is still there")
	}
}

func TestAForeignTokenWithTheSameIDIsLeftAlone(t *testing.T) {
	m := newMachine()
	ids := tokenIDs(m.UID)
	foreign := operatorsToken(ids[0])
	dress(t, foreign)

	tokens, _ := freshTokens()
	token, name := mint(t, tokens, m)
	if user := whoIs(t, token); name == foreign.Name || !HoldsMintedToken(m, user.Username, user.Groups) {
		t.Errorf("got %s, for %+v", name, user)
	}
	if user := whoIs(t, ids[0]+".0123456789abcdef"); HoldsMintedToken(m, user.Username, user.Groups) {
		t.Error("the foreign token passes for the Machine's")
	}
	restarted, _ := freshTokens()
	expect.NoError(t, restarted.Revoke(t.Context(), m))
	if secretExists(t, name) {
		t.Error("the Machine's token is still there")
	}

	// The first Tokens still remembers this name as the Machine's.
	dress(t, operatorsToken(ids[1]))
	expect.NoError(t, tokens.Revoke(t.Context(), m))
	_, err := tokens.Mint(t.Context(), m, time.Hour)
	expect.Failure(t, err, v1alpha3.ReasonClusterError, ids[0], ids[1], "bootstrapTokenRef")
	if !secretExists(t, foreign.Name) || !secretExists(t, name) {
		t.Error("a foreign token was deleted")
	}
}

func TestRead(t *testing.T) {
	set := func(key, value string) func(*corev1.Secret) {
		return func(s *corev1.Secret) { s.StringData[key] = value }
	}
	tokens, _ := freshTokens()
	for _, c := range []struct {
		name   string
		change func(*corev1.Secret)
		why    string
	}{
		{"one that never expires is good", set("description", "mine"), ""},
		{"one that expires later is good", set("expiration", time.Now().Add(time.Hour).Format(time.RFC3339)), ""},
		{"a missing one is invalid", func(s *corev1.Secret) { s.Name = "bootstrap-token-zzzzzz" }, "does not exist"},
		{"an expired one is invalid", set("expiration", "2020-01-02T03:04:05Z"), "expired at 2020-01-02T03:04:05Z"},
		{"a date alone is no expiration", set("expiration", "2099-01-02"), "not a time"},
		{"an Opaque Secret is invalid", func(s *corev1.Secret) { s.Type = corev1.SecretTypeOpaque }, "not of type"},
		{"the whole token is no id", set("token-id", "abcdef.0123456789abcdef"), "token-id of exactly abcdef"},
		{"a line break spoils the secret", set("token-secret", "0123456789abcdef\n"), "no line break"},
		{"one that only signs is invalid", set("usage-bootstrap-authentication", "false"), "usage-bootstrap-authentication"},
		{"a foreign group spoils it", set("auth-extra-groups", "workers"), "auth-extra-groups"},
	} {
		t.Run(c.name, func(t *testing.T) {
			secret := operatorsToken("abcdef")
			c.change(secret)
			dress(t, secret)
			token, err := tokens.Read(t.Context(), "bootstrap-token-abcdef")
			if c.why == "" {
				if err != nil || token != "abcdef.0123456789abcdef" {
					t.Errorf("got %q, %v", token, err)
				}
				return
			}
			expect.Failure(t, err, v1alpha3.ReasonSecretInvalid, "kube-system/bootstrap-token-abcdef", c.why)
			if strings.Contains(err.Error(), "0123456789abcdef") {
				t.Errorf("the secret is in %q", err)
			}
		})
	}
}
