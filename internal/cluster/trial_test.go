package cluster

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func infoFor(address string, ca []byte) ClusterInfo {
	return ClusterInfo{APIServer: address, CACert: ca, ownRoute: rest.AnonymousClientConfig(adminConfig())}
}

func accepted(t *testing.T, info ClusterInfo) error {
	return NewTokens(kubernetes.NewForConfigOrDie(controllerConfig()), info).Accepted(t.Context())
}

// refusing stands before the API server, and has it refuse the first n tokens as unknown.
func refusing(t *testing.T, n int64) (string, []byte) {
	target, err := url.Parse(server.Config.Host)
	expect.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(adminConfig()))
	expect.NoError(t, err)
	var seen atomic.Int64
	return serveTLS(t, "127.0.0.1", func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1) <= n {
			r.Header.Set("Authorization", "Bearer unknown")
		}
		proxy.ServeHTTP(w, r)
	})
}

func expectNoTrialToken(t *testing.T) {
	t.Helper()
	var secrets corev1.SecretList
	expect.NoError(t, server.Client.List(t.Context(), &secrets, client.InNamespace("kube-system")))
	for _, s := range secrets.Items {
		if string(s.Data["auth-extra-groups"]) == tokenGroup {
			t.Errorf("%s was left behind", s.Name)
		}
	}
}

// without takes one of the shipped ClusterRoleBindings away until the test ends.
func without(t *testing.T, name string) {
	var binding rbacv1.ClusterRoleBinding
	expect.NoError(t, server.Client.Get(t.Context(), client.ObjectKey{Name: name}, &binding))
	expect.NoError(t, server.Client.Delete(t.Context(), &binding))
	t.Cleanup(func() {
		binding.ResourceVersion = ""
		expect.NoError(t, server.Client.Create(context.Background(), &binding))
	})
}

func awaitAccepted(t *testing.T) {
	expect.Eventually(t, "the bindings are back", func() bool { return accepted(t, infoFor(server.Config.Host, server.Config.CAData)) == nil })
}

func TestManyCallersShareOneThrowawayToken(t *testing.T) {
	kube, calls := recording(controllerConfig())
	tokens := NewTokens(kube, infoFor(server.Config.Host, server.Config.CAData))
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if err := tokens.Accepted(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	expect.NoError(t, tokens.Accepted(t.Context()))
	calls.expect(t, "POST", "DELETE")
	expectNoTrialToken(t)
}

func TestAccepted(t *testing.T) {
	const always = 1 << 30
	for _, c := range []struct {
		name  string
		info  func(*testing.T) ClusterInfo
		words []string
	}{
		{"a token that takes a moment to be known is accepted", func(t *testing.T) ClusterInfo { return infoFor(refusing(t, 2)) }, nil},
		{"an endpoint that only hosts can reach is no error", func(t *testing.T) ClusterInfo { return infoFor("https://api.example.com:6443", newCA(t, "other")) }, nil},
		{"a lasting 401 names the flag", func(t *testing.T) ClusterInfo { return infoFor(refusing(t, always)) }, []string{"--enable-bootstrap-token-auth"}},
		{"a lasting 401 is also found through the kubeconfig's endpoint", func(t *testing.T) ClusterInfo {
			info := infoFor("https://api.example.com:6443", server.Config.CAData)
			info.Provider = &Provider{Name: EKS}
			info.ownRoute.Host, info.ownRoute.CAData = refusing(t, always)
			return info
		}, []string{"Hybrid Nodes"}},
		{"a CA that does not fit names the key", func(t *testing.T) ClusterInfo { return infoFor(server.Config.Host, newCA(t, "other")) }, []string{"set cluster.caFile"}},
		{"a certificate for another name gives that name", func(t *testing.T) ClusterInfo {
			return infoFor(serveTLS(t, "api.example.com", func(http.ResponseWriter, *http.Request) { t.Error("the token was sent") }))
		}, []string{"is for api.example.com, not for 127.0.0.1", "apiServerEndpoint"}},
		{"a web server is no API server", func(t *testing.T) ClusterInfo { return infoFor(serveTLS(t, "127.0.0.1", http.NotFound)) }, []string{"set apiServerEndpoint"}},
		{"a port without TLS is no API server", func(t *testing.T) ClusterInfo {
			plain := httptest.NewServer(http.NotFoundHandler())
			t.Cleanup(plain.Close)
			return infoFor("https://"+plain.Listener.Addr().String(), server.Config.CAData)
		}, []string{"set apiServerEndpoint"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if err := accepted(t, c.info(t)); c.words == nil {
				expect.NoError(t, err)
			} else {
				expect.Failure(t, err, v1alpha3.ReasonClusterError, c.words...)
			}
		})
	}
}

func TestAMissingBindingIsNamed(t *testing.T) {
	t.Run("while it is gone", func(t *testing.T) {
		without(t, "machina-node-bootstrap")
		var err error
		expect.Eventually(t, "the token is refused", func() bool {
			err = accepted(t, infoFor(server.Config.Host, server.Config.CAData))
			return err != nil
		})
		expect.Failure(t, err, v1alpha3.ReasonClusterError, "system:node-bootstrapper", "machina install")
		expectNoTrialToken(t)
	})
	awaitAccepted(t)
}
