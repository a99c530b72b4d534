package cluster

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/test/expect"
)

// awaitFindings checks until the report has each finding, whose Message is words to look for.
// RBAC takes a moment to follow a change.
func awaitFindings(t *testing.T, rc *rest.Config, cfg config.Config, want ...Finding) (r Report) {
	t.Helper()
	defer func() { t.Logf("%+v", r) }()
	expect.Eventually(t, "the report is as expected", func() bool {
		r = Check(t.Context(), kubernetes.NewForConfigOrDie(rc), rc, cfg)
		return !slices.ContainsFunc(want, func(w Finding) bool {
			return !slices.ContainsFunc(r.Findings, func(f Finding) bool {
				return f.Name == w.Name && f.Result == w.Result && strings.Contains(f.Message, w.Message)
			})
		})
	})
	if failing := slices.ContainsFunc(want, func(f Finding) bool { return f.Result == Fails }); r.OK() == failing {
		t.Errorf("OK() is %v", r.OK())
	}
	return r
}

func TestCheck(t *testing.T) {
	ready := withDNS()
	ready.APIServerEndpoint = server.Config.Host

	t.Run("a cluster with nothing set says what to set, and still tries a token", func(t *testing.T) {
		awaitFindings(t, adminConfig(), config.DefaultConfig(),
			Finding{"Endpoint", Fails, "set apiServerEndpoint"}, Finding{"DNS", Fails, "set cluster.dns"}, Finding{"Tokens", Works, ""})
	})
	t.Run("kubeadm works as it is, and its domain is compared with the config's", func(t *testing.T) {
		dress(t, kubeadmConfig("corp.internal"), clusterInfo("https://api.example.com:6443", server.Config.CAData), dnsService("kube-dns", "kube-dns", "10.0.0.10"))
		cfg := config.DefaultConfig()
		cfg.Cluster.Domain = "cluster.local"
		r := awaitFindings(t, adminConfig(), cfg,
			Finding{"Endpoint", Works, "https://api.example.com:6443"}, Finding{"Reachable", Warning, "untested"},
			Finding{"NodeNames", Works, ""}, Finding{"Renewal", Works, ""}, Finding{"Domain", Warning, "remove cluster.domain"})
		if r.Provider != Kubeadm {
			t.Errorf("the provider is %q", r.Provider)
		}
	})
	t.Run("another provider's Nodes are warned of", func(t *testing.T) {
		node := func(name, providerID string) *corev1.Node {
			return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}
		}
		dress(t, node("a", "machina://a"), node("b", ""), node("c", "hcloud://123"))
		awaitFindings(t, adminConfig(), ready, Finding{"ProviderID", Warning, "Node c has a providerID of hcloud"})
	})
	t.Run("k0s approves any name", func(t *testing.T) {
		dress(t, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "node-autoapprove-bootstrap"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:certificates.k8s.io:certificatesigningrequests:nodeclient"},
			Subjects:   []rbacv1.Subject{{Kind: "Group", Name: "system:bootstrappers"}},
		})
		awaitFindings(t, withVersion(adminConfig(), "v1.34.3+k0s"), ready, Finding{"NodeNames", Warning, "any node name"}, Finding{"KubeletRoot", Warning, ""})
	})
	t.Run("k3s needs its tunnel turned off", func(t *testing.T) {
		awaitFindings(t, withVersion(adminConfig(), "v1.34.3+k3s1"), ready, Finding{"LogsAndExec", Warning, "--egress-selector-mode=disabled"})
	})
	t.Run("EKS takes no tokens", func(t *testing.T) {
		address, ca := refusing(t, 1<<30)
		dress(t, rootCA(ca))
		cfg := withDNS()
		cfg.APIServerEndpoint = address
		awaitFindings(t, withVersion(adminConfig(), "v1.34.3-eks-7f9249a"), cfg, Finding{"Tokens", Fails, "Hybrid Nodes"})
	})
	t.Run("nodes that could not renew are found", func(t *testing.T) {
		without(t, "machina-node-renewal")
		awaitFindings(t, adminConfig(), ready, Finding{"Renewal", Fails, "selfnodeclient"}, Finding{"Endpoint", Warning, "that host itself"})
	})
	t.Run("the controller's own rights leave only renewal untested", func(t *testing.T) {
		awaitFindings(t, controllerConfig(), ready, Finding{"Renewal", Warning, "cannot tell"}, Finding{"Tokens", Works, ""})
	})
	t.Run("no access is the only finding", func(t *testing.T) {
		rc := adminConfig()
		rc.Host = "https://api.example.com"
		if r := awaitFindings(t, rc, ready, Finding{"Access", Fails, "network is unreachable"}); len(r.Findings) != 1 {
			t.Errorf("got %d findings", len(r.Findings))
		}
	})
	expectNoTrialToken(t)
}
