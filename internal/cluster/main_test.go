package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/internal/install"
	"unbounded-kube.io/machina/test/apiserver"
	"unbounded-kube.io/machina/test/expect"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	if apiserver.InFuzzWorker() {
		os.Exit(m.Run())
	}
	// No name of these tests is looked up, so none of their traffic leaves this machine.
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no DNS in tests")
	}}
	ctx := context.Background()
	var err error
	if server, err = apiserver.Start(ctx); err != nil {
		log.Fatal(err)
	}
	code := 1
	if err = errors.Join(install.Apply(ctx, server.Config, install.Options{External: true}, io.Discard), awaitPolicy(ctx)); err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, server.Stop()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// awaitPolicy makes sure that the tests mint under the shipped admission policy, which takes a moment to apply.
func awaitPolicy(ctx context.Context) error {
	secrets := kubernetes.NewForConfigOrDie(controllerConfig()).CoreV1().Secrets(metav1.NamespaceSystem)
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "plain"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy"), nil
	})
}

// adminConfig dials loopback only: every other address counts as unreachable, and gets no packet.
func adminConfig() *rest.Config {
	rc := rest.CopyConfig(server.Config)
	rc.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	rc.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ENETUNREACH}
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return rc
}

// controllerConfig has the shipped permissions and no others.
func controllerConfig() *rest.Config {
	rc := adminConfig()
	rc.Impersonate.UserName = "system:serviceaccount:unbounded-kube:machina"
	return rc
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// calls lists the methods of the requests that a client has made.
type calls struct {
	mu      sync.Mutex
	methods []string
}

func recording(rc *rest.Config) (kubernetes.Interface, *calls) {
	c := new(calls)
	rc.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			c.mu.Lock()
			c.methods = append(c.methods, r.Method)
			c.mu.Unlock()
			return next.RoundTrip(r)
		})
	})
	return kubernetes.NewForConfigOrDie(rc), c
}

// expect checks the calls since the last time.
func (c *calls) expect(t *testing.T, want ...string) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.methods, want) {
		t.Errorf("the requests were %v, want %v", c.methods, want)
	}
	c.methods = nil
}

// withVersion has the API server give a vendor's version.
func withVersion(rc *rest.Config, gitVersion string) *rest.Config {
	rc.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.URL.Path != "/version" {
				return next.RoundTrip(r)
			}
			w := httptest.NewRecorder()
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"gitVersion":%q}`, gitVersion)
			return w.Result(), nil
		})
	})
	return rc
}

// dress gives the cluster these objects until the test ends.
func dress(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, o := range objects {
		expect.NoError(t, server.Client.Create(t.Context(), o))
		t.Cleanup(func() { expect.NoError(t, client.IgnoreNotFound(server.Client.Delete(context.Background(), o))) })
	}
}

func configMap(namespace, name, key, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{key: value}}
}

func dnsService(name, app, ip string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{"k8s-app": app}},
		Spec:       corev1.ServiceSpec{ClusterIP: ip, Ports: []corev1.ServicePort{{Port: 53, Protocol: corev1.ProtocolUDP}}},
	}
}

// newCA returns a certificate that signs nothing of the API server's.
func newCA(t *testing.T, name string) []byte {
	t.Helper()
	ca, _, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	expect.NoError(t, err)
	return ca
}

// serveTLS starts a server on loopback whose certificate is for this host, and returns its address and CA.
func serveTLS(t *testing.T, host string, handler http.HandlerFunc) (string, []byte) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	expect.NoError(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	expect.NoError(t, err)
	s := httptest.NewUnstartedServer(handler)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s.URL, chain
}

func secretExists(t *testing.T, name string) bool {
	t.Helper()
	_, err := server.Kube.CoreV1().Secrets(metav1.NamespaceSystem).Get(t.Context(), name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		expect.NoError(t, err)
	}
	return err == nil
}
