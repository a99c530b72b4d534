package csr

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/test/expect"
)

var info = cluster.ClusterInfo{APIServer: "https://192.0.2.1:6443", ServiceIP: "10.96.0.1"}

// scene is a request and the cluster around it.
type scene struct {
	spec      certificatesv1.CertificateSigningRequestSpec
	template  x509.CertificateRequest
	machine   *v1alpha3.Machine
	poolToken *v1alpha3.BootstrapTokenRef
	// idle says that machine's host has not been given a token. rival's never has.
	idle  bool
	rival *v1alpha3.Machine
	node  *corev1.Node
	info  cluster.ClusterInfo
}

// kubeletAsks is what kubelet sends: for a serving certificate if there are addresses, and else for a client's.
func kubeletAsks(node string, addresses ...string) scene {
	s := scene{info: info}
	s.template.Subject = pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}
	s.spec.SignerName, s.spec.Usages = clientSigner, []certificatesv1.KeyUsage{"digital signature", "client auth"}
	if len(addresses) > 0 {
		s.spec.SignerName, s.spec.Usages[1], s.template.DNSNames = servingSigner, "server auth", []string{node}
		s.askFor(addresses...)
	}
	return s
}

func (s *scene) askFor(addresses ...string) {
	for _, a := range addresses {
		if ip := net.ParseIP(a); ip != nil {
			s.template.IPAddresses = append(s.template.IPAddresses, ip)
		} else {
			s.template.DNSNames = append(s.template.DNSNames, a)
		}
	}
}

func (s *scene) csr(t testing.TB) *certificatesv1.CertificateSigningRequest {
	t.Helper()
	csr := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"}, Spec: s.spec}
	if csr.Spec.Request == nil {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		expect.NoError(t, err)
		der, err := x509.CreateCertificateRequest(rand.Reader, &s.template, key)
		expect.NoError(t, err)
		csr.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	return csr
}

func (s *scene) decide(t testing.TB) verdict {
	f := facts{node: s.node}
	if s.rival != nil {
		f.candidates = append(f.candidates, candidate{Machine: s.rival})
	}
	if s.machine != nil {
		f.candidates = append(f.candidates, candidate{s.machine, s.poolToken, !s.idle})
	}
	return decide(parse(s.csr(t)), f, s.info)
}

func machine(name string) *v1alpha3.Machine {
	m := &v1alpha3.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}}
	m.Spec.SSH.Host = "192.0.2.7"
	m.Spec.SSH.PrivateKeyRef = &v1alpha3.SecretKeyRef{SecretRef: v1alpha3.SecretRef{Name: "ssh"}}
	m.Spec.Kubernetes = &v1alpha3.KubernetesSpec{}
	m.Status.Phase = v1alpha3.PhaseProvisioning
	m.Status.Host = &v1alpha3.HostFacts{Addresses: []string{"192.0.2.7", "2001:DB8:0::7"}}
	return m
}

func node(name, providerID string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}
}

func joinScene(t testing.TB) scene {
	s := kubeletAsks("a")
	s.machine = machine("a")
	s.machine.UID = "1111-aaaa"
	token, err := cluster.NewTokens(fake.NewClientset(), info).Mint(t.Context(), s.machine, time.Hour)
	expect.NoError(t, err)
	s.spec.Username, s.spec.Groups = "system:bootstrap:"+token[:6], []string{"system:bootstrappers", "system:bootstrappers:machina:1111-aaaa"}
	return s
}

func servingScene(testing.TB) scene {
	s := kubeletAsks("a", "192.0.2.7")
	s.spec.Username, s.spec.Groups = "system:node:a", []string{"system:nodes"}
	s.machine, s.node = machine("a"), node("a", "machina://a")
	s.idle = true
	return s
}

type decision struct {
	name   string
	change func(*scene)
	want   action
	why    string
}

func runDecisions(t *testing.T, start func(testing.TB) scene, cases []decision) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := start(t)
			c.change(&s)
			if v := s.decide(t); v.action != c.want || !strings.Contains(v.why, c.why) {
				t.Errorf("got action %d because %q, want %d because %q", v.action, v.why, c.want, c.why)
			}
		})
	}
}

var isCA = pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: []byte{0x30, 3, 1, 1, 0xff}}

func TestMintedToken(t *testing.T) {
	runDecisions(t, joinScene, []decision{
		{"its own name is approved", func(*scene) {}, approve, ""},
		{"key encipherment may be added", func(s *scene) { s.spec.Usages = append(s.spec.Usages, "key encipherment") }, approve, ""},
		{"nodeRef gives the name", func(s *scene) {
			s.machine.Name, s.machine.Spec.Kubernetes.NodeRef = "other", &v1alpha3.NodeRef{Name: "a"}
		}, approve, ""},
		{"a status that says nothing does not hold it", func(s *scene) { s.machine.Status.Phase = "" }, approve, ""},
		{"a status that says so does not make it joining", func(s *scene) { s.idle, s.machine.Status.Step = true, "kubelet" }, hold, "not joining"},
		{"a node joins again beside its own Node", func(s *scene) {
			s.node = node("a", "machina://a")
		}, approve, ""},

		{"a Machine that is not joining waits", func(s *scene) { s.idle = true }, hold, "not joining"},
		{"a Machine that is being deleted waits", func(s *scene) { s.machine.DeletionTimestamp = new(metav1.Now()) }, hold, "being deleted"},
		{"another's Node keeps its name", func(s *scene) { s.node = node("a", "machina://b") }, hold, "is not Machine a's"},
		{"a Node without a providerID keeps its name", func(s *scene) { s.node = node("a", "") }, hold, "is not Machine a's"},
		{"the token of an earlier Machine of that name gets nothing", func(s *scene) { s.machine.UID = "2222-bbbb" }, hold, "does not exist"},
		{"the group without the user gets nothing", func(s *scene) { s.spec.Username = "system:bootstrap:abcdef" }, hold, ""},
		{"the user without the group is not ours", func(s *scene) { s.spec.Groups = []string{"system:bootstrappers"} }, leave, ""},
		{"a signer that is not machina's to answer gets a warning", func(s *scene) { s.spec.SignerName = "kubernetes.io/kube-apiserver-client" }, hold, "signer"},

		{"the name of another joining Machine is denied", func(s *scene) { s.rival, s.template.Subject.CommonName = machine("b"), "system:node:b" }, deny, `"system:node:b", not system:node:a`},
		{"a second group is denied", func(s *scene) { s.template.Subject.Organization = []string{"system:nodes", "system:masters"} }, deny, "subject"},
		{"more in the subject is denied", func(s *scene) { s.template.Subject.OrganizationalUnit = []string{"x"} }, deny, "subject"},
		{"an alternative name is denied", func(s *scene) { s.askFor("a") }, deny, "alternative names"},
		{"an extension is denied", func(s *scene) { s.template.ExtraExtensions = []pkix.Extension{isCA} }, deny, "extensions"},
		{"a further usage is denied", func(s *scene) { s.spec.Usages = append(s.spec.Usages, "server auth") }, deny, "usages"},
		{"a missing usage is denied", func(s *scene) { s.spec.Usages = s.spec.Usages[1:] }, deny, "usages"},
		{"ten years are denied", func(s *scene) { s.spec.ExpirationSeconds = new(int32(10 * 365 * 86400)) }, deny, "lifetime"},
		{"a serving certificate is denied", func(s *scene) { s.spec.SignerName = servingSigner }, deny, "signer"},
		{"what is no request is denied", func(s *scene) { s.spec.Request = []byte("hello") }, deny, "not a signed"},
	})
}

func TestOperatorsToken(t *testing.T) {
	ref := &v1alpha3.BootstrapTokenRef{Name: "bootstrap-token-abcdef"}
	start := func(testing.TB) scene {
		s := kubeletAsks("a")
		s.spec.Username, s.spec.Groups = "system:bootstrap:abcdef", []string{"system:bootstrappers"}
		s.machine = machine("a")
		s.machine.Spec.Kubernetes.BootstrapTokenRef = ref
		return s
	}
	runDecisions(t, start, []decision{
		{"the Machine's own reference is approved", func(*scene) {}, approve, ""},
		{"its pool's reference is approved", func(s *scene) { s.machine.Spec.Kubernetes, s.poolToken = nil, ref }, approve, ""},
		{"a second Machine of that name that is not joining is no obstacle", func(s *scene) {
			s.rival = s.machine.DeepCopy()
		}, approve, ""},
		{"a Ready Machine's name is not handed out again", func(s *scene) { s.idle = true }, hold, "not joining"},
		{"a wrong shape is not approved", func(s *scene) { s.askFor("192.0.2.7") }, hold, "alternative names"},
		{"another name may be another tool's node", func(s *scene) { s.template.Subject.CommonName = "system:node:b" }, leave, ""},
		{"another token is not ours", func(s *scene) { s.spec.Username = "system:bootstrap:zzzzzz" }, leave, ""},
		{"a user named like the id is not the token", func(s *scene) { s.spec.Username = "abcdef" }, leave, ""},
		{"a renewal is left to Kubernetes", func(s *scene) { s.spec.Username = "system:node:a" }, leave, ""},
	})
}

func TestServing(t *testing.T) {
	// hostHas makes an address the host's own, and asks for it.
	hostHas := func(address string) func(*scene) {
		return func(s *scene) {
			s.machine.Status.Host.Addresses = append(s.machine.Status.Host.Addresses, address)
			s.askFor(address)
		}
	}
	runDecisions(t, servingScene, []decision{
		{"the node's name and address are approved", func(*scene) {}, approve, ""},
		{"IPv6 matches in any spelling", func(s *scene) { s.askFor("2001:db8::7") }, approve, ""},
		{"a year is approved", func(s *scene) { s.spec.ExpirationSeconds = new(int32(365 * 86400)) }, approve, ""},
		{"a name that only begins with kubernetes is approved", hostHas("kubernetes-worker-1"), approve, ""},

		{"a foreign address is not", func(s *scene) { s.askFor("192.0.2.8") }, hold, `"192.0.2.8", which is neither`},
		{"a name under the node's is not", func(s *scene) { s.askFor("a.example.com") }, hold, "which is neither"},
		{"the API server's address is not, though the host has it", hostHas("192.0.2.1"), hold, "pose as"},
		{"the Service IP is not", hostHas("10.96.0.1"), hold, "pose as"},
		{"loopback is not", hostHas("127.0.0.1"), hold, "pose as"},
		{"the Service's short name is not", hostHas("kubernetes"), hold, "pose as"},
		{"the Service's full name is not", hostHas("Kubernetes.default.svc.cluster.local"), hold, "pose as"},
		{"a wildcard is not", hostHas("*.default.svc"), hold, "pose as"},
		{"the node's own name is not, if it is the endpoint's", func(s *scene) { s.info.APIServer = "https://a:6443" }, hold, "pose as"},
		{"another node's name is not", func(s *scene) { s.template.Subject.CommonName = "system:node:b" }, hold, "not system:node:a"},
		{"a URI is not", func(s *scene) { s.template.URIs = []*url.URL{{Scheme: "spiffe", Host: "x"}} }, hold, "URI"},
		{"an extension is not", func(s *scene) { s.template.ExtraExtensions = []pkix.Extension{isCA} }, hold, "extensions"},
		{"no name at all is not", func(s *scene) { s.template.DNSNames, s.template.IPAddresses = nil, nil }, hold, "no name"},
		{"client auth as well is not", func(s *scene) { s.spec.Usages = append(s.spec.Usages, "client auth") }, hold, "usages"},
		{"368 days are not", func(s *scene) { s.spec.ExpirationSeconds = new(int32(368 * 86400)) }, hold, "lifetime"},

		{"someone else's Node of that name is left alone", func(s *scene) { s.node.Spec.ProviderID = "aws:///i-1" }, leave, ""},
		{"another node that asks for this one's name is left alone", func(s *scene) { s.spec.Username = "system:node:b" }, leave, ""},
		{"a person is left alone", func(s *scene) { s.spec.Username = "alice" }, leave, ""},
		{"a Node that is not there yet is waited for", func(s *scene) { s.node = nil }, leave, ""},
		{"addresses that are not known yet are waited for", func(s *scene) { s.machine.Status.Host = nil }, leave, ""},
	})
}

func FuzzOnlyTheNodesOwnNameIsApproved(f *testing.F) {
	s := joinScene(f)
	for _, seed := range []scene{s, kubeletAsks("b"), servingScene(f)} {
		block, _ := pem.Decode(seed.csr(f).Spec.Request)
		f.Add(block.Bytes)
	}
	f.Fuzz(func(t *testing.T, der []byte) {
		s.spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
		if s.decide(t).action != approve {
			return
		}
		if c, err := x509.ParseCertificateRequest(der); err != nil || c.Subject.String() != "CN=system:node:a,O=system:nodes" || c.DNSNames != nil {
			t.Errorf("approved %x", der)
		}
	})
}
