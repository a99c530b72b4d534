package csr

import (
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/test/expect"
)

func createMachine(t *testing.T, change func(*v1alpha3.Machine)) *v1alpha3.Machine {
	t.Helper()
	m := machine("m-" + rand.String(8))
	if change != nil {
		change(m)
	}
	status := m.Status
	expect.NoError(t, server.Client.Create(t.Context(), m))
	m.Status = status
	expect.NoError(t, server.Client.Status().Update(t.Context(), m))
	// The controller mints only for a Machine that it has seen.
	expect.Eventually(t, "the Machine is cached", func() bool { return cached.Get(t.Context(), client.ObjectKeyFromObject(m), &v1alpha3.Machine{}) == nil })
	joins.Begin(m)
	return m
}

func withToken(token string) *rest.Config {
	rc := rest.AnonymousClientConfig(server.Config)
	rc.BearerToken = token
	return rc
}

func withMintedToken(t *testing.T, m *v1alpha3.Machine) *rest.Config {
	t.Helper()
	token, err := cluster.NewTokens(server.Kube, info).Mint(t.Context(), m, time.Hour)
	expect.NoError(t, err)
	return withToken(token)
}

func asNode(name string) *rest.Config {
	rc := rest.CopyConfig(server.Config)
	rc.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + name, Groups: []string{"system:nodes"}}
	return rc
}

// send files a CSR and returns its name. A new token takes a moment to be known.
func send(t *testing.T, as *rest.Config, s scene) string {
	t.Helper()
	csrs, csr := kubernetes.NewForConfigOrDie(as).CertificatesV1().CertificateSigningRequests(), s.csr(t)
	expect.Eventually(t, "the CSR is taken", func() bool {
		created, err := csrs.Create(t.Context(), csr, metav1.CreateOptions{})
		if err == nil {
			csr = created
		}
		return err == nil
	})
	return csr.Name
}

func answerTo(t *testing.T, name string) certificatesv1.RequestConditionType {
	t.Helper()
	var csr certificatesv1.CertificateSigningRequest
	expect.NoError(t, server.Client.Get(t.Context(), client.ObjectKey{Name: name}, &csr))
	if len(csr.Status.Conditions) == 0 {
		return ""
	}
	return csr.Status.Conditions[0].Type
}

func awaitAnswer(t *testing.T, name string, want certificatesv1.RequestConditionType) {
	t.Helper()
	expect.Eventually(t, name+" is answered", func() bool { return answerTo(t, name) != "" })
	if got := answerTo(t, name); got != want {
		t.Fatalf("%s is %s, want %s", name, got, want)
	}
}

func warningsAbout(t *testing.T, csr string) (found []eventsv1.Event) {
	t.Helper()
	var events eventsv1.EventList
	expect.NoError(t, server.Client.List(t.Context(), &events))
	for _, e := range events.Items {
		if e.Type == corev1.EventTypeWarning && e.Reason == string(v1alpha3.ReasonCertificateRefused) && strings.Contains(e.Note, csr) {
			found = append(found, e)
		}
	}
	return found
}

func awaitWarning(t *testing.T, csr, regarding, words string) {
	t.Helper()
	expect.Eventually(t, "there is a warning about "+csr, func() bool { return len(warningsAbout(t, csr)) > 0 })
	if e := warningsAbout(t, csr)[0]; e.Regarding.Name != regarding || !strings.Contains(e.Note, words) {
		t.Errorf("the warning on %s says %q, want %q on %s", e.Regarding.Name, e.Note, words, regarding)
	}
}

// settle returns once the approver, which has one worker, has been through every CSR filed so far.
func settle(t *testing.T) {
	t.Helper()
	m := createMachine(t, nil)
	awaitAnswer(t, send(t, withMintedToken(t, m), kubeletAsks(m.Name)), certificatesv1.CertificateApproved)
}

func expectPending(t *testing.T, name string) {
	t.Helper()
	settle(t)
	if got := answerTo(t, name); got != "" {
		t.Fatalf("%s is %s, want it pending", name, got)
	}
}

func TestAJoinGetsBothCertificatesForOneWriteEach(t *testing.T) {
	m := createMachine(t, nil)
	first := send(t, withMintedToken(t, m), kubeletAsks(m.Name))
	for _, step := range []string{"a", "b", "c", "d", "e"} {
		m.Status.Step = step
		expect.NoError(t, server.Client.Status().Update(t.Context(), m))
	}
	awaitAnswer(t, first, certificatesv1.CertificateApproved)

	serving := send(t, asNode(m.Name), kubeletAsks(m.Name, "192.0.2.7"))
	expectPending(t, serving)
	expect.NoError(t, server.Client.Create(t.Context(), node(m.Name, m.ProviderID())))
	awaitAnswer(t, serving, certificatesv1.CertificateApproved)

	settle(t)
	for _, name := range []string{first, serving} {
		if n, warnings := writes.to(name), warningsAbout(t, name); n != 1 || len(warnings) > 0 {
			t.Errorf("%s took %d writes and %d warnings", name, n, len(warnings))
		}
	}
	var kept certificatesv1.CertificateSigningRequest
	expect.NoError(t, cached.Get(t.Context(), client.ObjectKey{Name: first}, &kept))
	if !decided(&kept) || kept.Size() > 200 {
		t.Errorf("the cache keeps %d bytes: %+v", kept.Size(), kept)
	}
}

func TestATokenGetsNoOtherNodesName(t *testing.T) {
	m, other := createMachine(t, nil), createMachine(t, nil)
	token := withMintedToken(t, m)
	for _, name := range []string{other.Name, "control-plane", strings.Repeat("é/", 2000)} {
		csr := send(t, token, kubeletAsks(name))
		awaitAnswer(t, csr, certificatesv1.CertificateDenied)
		awaitWarning(t, csr, m.Name, "was denied")
	}
}

func TestANodeGetsNoAddressUntilMachinaHasSeenIt(t *testing.T) {
	m := createMachine(t, nil)
	n := node(m.Name, m.ProviderID())
	n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.99"}}
	expect.NoError(t, server.Client.Create(t.Context(), n))
	csr := send(t, asNode(m.Name), kubeletAsks(m.Name, "192.0.2.7", "192.0.2.99"))
	awaitWarning(t, csr, m.Name, "192.0.2.99")

	m.Status.Message = "a change of no consequence"
	expect.NoError(t, server.Client.Status().Update(t.Context(), m))
	expectPending(t, csr)
	if n := len(warningsAbout(t, csr)); n != 1 {
		t.Errorf("there are %d warnings", n)
	}

	m.Status.Host.Addresses = append(m.Status.Host.Addresses, "192.0.2.99")
	expect.NoError(t, server.Client.Status().Update(t.Context(), m))
	awaitAnswer(t, csr, certificatesv1.CertificateApproved)
}

func TestARequestWaitsUntilItsMachineIsJoining(t *testing.T) {
	m := createMachine(t, nil)
	joins.End(m)
	csr := send(t, withMintedToken(t, m), kubeletAsks(m.Name))
	awaitWarning(t, csr, m.Name, "not joining")
	joins.Begin(m)
	awaitAnswer(t, csr, certificatesv1.CertificateApproved)
}

func TestSomeoneElsesNodeKeepsItsName(t *testing.T) {
	t.Run("until it is deleted", func(t *testing.T) {
		m := createMachine(t, nil)
		foreign := node(m.Name, "")
		expect.NoError(t, server.Client.Create(t.Context(), foreign))
		csr := send(t, withMintedToken(t, m), kubeletAsks(m.Name))
		awaitWarning(t, csr, m.Name, "exists and is not")
		expect.NoError(t, server.Client.Delete(t.Context(), foreign))
		awaitAnswer(t, csr, certificatesv1.CertificateApproved)
	})
	t.Run("even if the cache has not seen it", func(t *testing.T) {
		m := createMachine(t, nil)
		foreign := node(m.Name, "")
		foreign.Labels = map[string]string{hidden: ""}
		expect.NoError(t, server.Client.Create(t.Context(), foreign))
		csr := send(t, withMintedToken(t, m), kubeletAsks(m.Name))
		awaitWarning(t, csr, m.Name, "exists and is not")
		expectPending(t, csr)
	})
}

func TestTheTokenOfADeletedMachineGetsNothing(t *testing.T) {
	m := createMachine(t, nil)
	token := withMintedToken(t, m)
	expect.NoError(t, server.Client.Delete(t.Context(), m))
	createMachine(t, func(again *v1alpha3.Machine) { again.Name = m.Name })
	csr := send(t, token, kubeletAsks(m.Name))
	awaitWarning(t, csr, csr, "does not exist")
	expectPending(t, csr)
}

func TestAPoolsTokenServesItsMembersOnly(t *testing.T) {
	id := rand.String(6)
	expect.NoError(t, server.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": id, "token-secret": "0123456789abcdef", "usage-bootstrap-authentication": "true"},
	}))
	token := withToken(id + ".0123456789abcdef")
	member := createMachine(t, func(m *v1alpha3.Machine) { m.Spec.Kubernetes, m.Status.Pool = nil, "pool-"+id })
	ours := send(t, token, kubeletAsks(member.Name))
	others := []string{
		send(t, token, kubeletAsks(createMachine(t, nil).Name)),
		send(t, token, kubeletAsks("joined-by-kubeadm")),
		send(t, asNode("joined-by-kubeadm"), kubeletAsks("joined-by-kubeadm", "192.0.2.7")),
	}
	expectPending(t, ours)

	pool := &v1alpha3.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: member.Status.Pool}}
	pool.Spec.Selector.MatchLabels = map[string]string{"class": "gpu"}
	pool.Spec.Template.BootstrapTokenRef = &v1alpha3.BootstrapTokenRef{Name: "bootstrap-token-" + id}
	expect.NoError(t, server.Client.Create(t.Context(), pool))
	awaitAnswer(t, ours, certificatesv1.CertificateApproved)

	settle(t)
	for _, name := range others {
		if n, warnings := writes.to(name), warningsAbout(t, name); n+len(warnings) > 0 {
			t.Errorf("%s is not machina's, and got %d writes and %d warnings", name, n, len(warnings))
		}
	}
}
