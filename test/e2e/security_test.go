package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	expect.NoError(t, err)
	return key
}

func nodeName(name string) pkix.Name {
	return pkix.Name{CommonName: "system:node:" + name, Organization: []string{"system:nodes"}}
}

func expiredCertificate(t *testing.T, m *machine) string {
	key := newKey(t)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: nodeName(m.Name), NotBefore: time.Now().AddDate(-1, 0, -1), NotAfter: time.Now().AddDate(0, 0, -1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	expect.NoError(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	expect.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})) + string(keyPEM)
}

// answerTo asks for a certificate, and returns machina's answer or, for one that it leaves pending, its warning.
func answerTo(t *testing.T, as *rest.Config, m *machine, node string, addresses ...net.IP) string {
	t.Helper()
	request, err := cert.MakeCSR(newKey(t), new(nodeName(node)), nil, addresses)
	expect.NoError(t, err)
	csr := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}, Spec: certificatesv1.CertificateSigningRequestSpec{
		Request: request, SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
		Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
	}}
	if addresses != nil {
		csr.Spec.SignerName, csr.Spec.Usages[1] = certificatesv1.KubeletServingSignerName, certificatesv1.UsageServerAuth
	}
	csr, err = kubernetes.NewForConfigOrDie(as).CertificatesV1().CertificateSigningRequests().Create(t.Context(), csr, metav1.CreateOptions{})
	expect.NoError(t, err)
	answer := "Pending"
	eventually(t, func(ctx context.Context) error {
		warnings, err := events(ctx, m.Name)
		if err = errors.Join(err, refresh(ctx, csr)); len(csr.Status.Conditions) > 0 {
			answer = string(csr.Status.Conditions[0].Type)
		}
		return errors.Join(err, expect.That(answer != "Pending" || strings.Contains(warnings, csr.Name), "no answer yet"))
	})
	return answer
}

func TestATokenAndACertificateAreGoodForOneNodeOnly(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	m := machineFor(h)
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "keep", v1alpha3.AfterJoin, `echo "$BOOTSTRAP_TOKEN" > /root/token; until [ -e /go ]; do sleep 0.05; done`)}
	create(t, m)
	awaitOn(t, h, "test -s /root/token")
	holder := rest.AnonymousClientConfig(r.Cluster.Config)
	holder.BearerToken = on(t, h, "cat /root/token")
	equal(t, "another node's name", answerTo(t, holder, m, "someone-else"), "Denied")
	on(t, h, "touch /go")
	awaitSettled(t, m)
	expect.NoError(t, noTokenFor(t.Context(), m))

	node := rest.AnonymousClientConfig(r.Cluster.Config)
	node.CertData = []byte(on(t, h, "cat /var/lib/kubelet/pki/kubelet-client-current.pem"))
	node.KeyData = node.CertData
	if answer := answerTo(t, node, m, m.Name, net.ParseIP(h.IP), net.ParseIP("192.0.2.9")); answer == "Approved" {
		t.Error("a foreign address was approved")
	}
	equal(t, "a renewal of the serving certificate", answerTo(t, node, m, m.Name, net.ParseIP(h.IP)), "Approved")
	equal(t, "a renewal of the client certificate", answerTo(t, node, m, m.Name), "Approved")
}

func TestNoFailingStepLeaksASecret(t *testing.T) {
	t.Parallel()
	const proxyPassword, tokenFile = "pr0xy-s3cret", "/root/tokens"
	h := newHost(t)
	addUser(t, h, "careful", "/bin/bash", "careful ALL=(ALL) ALL")
	expect.NoError(t, h.WriteFile(t.Context(), "/root/planted", password+"\n"+proxyPassword+"\n"+string(r.SSHKey), 0o600))
	// What fails prints all that it can find, the token included, between control characters.
	spill := `cat /run/machina/bootstrap.kubeconfig 2>/dev/null | grep -oE '[a-z0-9]{6}\.[a-z0-9]{16}' >> ` + tokenFile + `
		echo "${BOOTSTRAP_TOKEN:-}" >> ` + tokenFile + `; printf '\033[31m\a'; cat /root/planted ` + tokenFile + `; echo the end`
	m := machineFor(h)
	m.Spec.SSH.Username, m.Spec.SSH.TrustOnFirstUse = "careful", true
	m.Spec.SSH.SudoPasswordRef = &v1alpha3.SecretRef{Name: secret(t, map[string]string{"password": password}).Name}
	m.Spec.Kubernetes.Proxy.HTTPS = "http://user:" + proxyPassword + "@192.0.2.1:3128"
	failIf := func(name string) string {
		return `if [ -e /root/fail-` + name + ` ]; then yes chatter | head -c 10000000; ` + spill + `; exit 1; fi`
	}
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "before", v1alpha3.BeforeJoin, failIf("before")), hook(t, "after", v1alpha3.AfterJoin, failIf("after")), hook(t, "reset", v1alpha3.BeforeReset, failIf("reset"))}
	breaks := func(program, args string) string {
		return fmt.Sprintf("cat > /usr/local/bin/%s <<'END'\n#!/bin/sh\ncase \"$*\" in %s) { %s; } >&2; exit 1 ;; esac\nexec /usr/bin/%[1]s \"$@\"\nEND\nchmod +x /usr/local/bin/%[1]s", program, args, spill)
	}

	var shown strings.Builder
	for i, step := range []struct{ name, setUp string }{
		{"deliver", breaks("dd", "*status=none")},
		{"hook before", "touch /root/fail-before"},
		{"configure", breaks("cp", "*machina-new")},
		{"containerd", breaks("systemctl", "*start*containerd")},
		{"kubelet", breaks("systemctl", "start*kubelet")},
		{"hook after", "touch /root/fail-after"},
		{"hook reset", "touch /root/fail-reset"},
	} {
		on(t, h, "rm -f /usr/local/bin/* /root/fail-*\n"+step.setUp)
		switch {
		case i == 0:
			create(t, m)
		case step.name == "hook reset":
			expect.NoError(t, r.Client.Delete(t.Context(), m))
		default:
			edit(t, m, func() { m.Annotations[v1alpha3.RetryAnnotation] = step.name })
		}
		await(t, m, "failed at "+step.name, func(s v1alpha3.MachineStatus) bool {
			return s.Step == "" && strings.Contains(s.Message, "step "+step.name+" failed")
		})
		if len(m.Status.Message) > 4096 || strings.HasPrefix(step.name, "hook") && strings.Contains(m.Status.Message, "the end") {
			t.Errorf("the message is long, or quotes a hook: %.5000s", m.Status.Message)
		}
		fmt.Fprintf(&shown, "%+v %+v\n%s", m.Status, m.Status.Failure, run(t, "machina", "logs", m.Name))
	}
	warnings, err := events(t.Context(), m.Name)
	expect.NoError(t, err)
	log, err := os.ReadFile(controller.LogFile)
	expect.NoError(t, err)
	all := shown.String() + warnings + string(log)
	expect.Contains(t, all, "[redacted]")
	expect.Lacks(t, all, "p@ss", proxyPassword, strings.Split(string(r.SSHKey), "\n")[2], "\x1b", "\a")
	tokens := strings.Fields(on(t, h, "cat "+tokenFile))
	equal(t, "tokens that were spilt", len(tokens) >= 2, true)
	for _, token := range tokens {
		expect.Lacks(t, all, token[7:])
	}
	expect.NoError(t, noTokenFor(t.Context(), m))
}
