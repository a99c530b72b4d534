package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/controller"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
	"unbounded-kube.io/machina/test/rig"
)

// The tests run one after another, each with a controller of its own in this process.
var f *fleet.Fleet

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	var err error
	if f, err = fleet.Start(context.Background(), 1024); err == nil {
		m.Run()
		err = f.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// running is a controller, and the writes that it has made other than Events and leases.
type running struct {
	stop func()

	mu     sync.Mutex
	writes []string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func configWith(t *testing.T, text string) config.Config {
	cfg, err := config.Parse("test", []byte(f.ConfigText+"metricsAddr: '0'\n"+text))
	expect.NoError(t, err)
	return cfg
}

// startController also removes the test's objects when it ends.
func startController(t *testing.T, text string, extensions ...controller.Extension) *running {
	c := runController(t, text, extensions...)
	t.Cleanup(func() {
		c.stop()
		sweep(t)
	})
	return c
}

func runController(t *testing.T, text string, extensions ...controller.Extension) *running {
	c, rc, cfg := &running{}, rest.CopyConfig(f.Controller), configWith(t, text)
	rc.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events") && !strings.Contains(r.URL.Path, "/leases") {
				c.mu.Lock()
				c.writes = append(c.writes, r.Method+" "+r.URL.Path)
				c.mu.Unlock()
			}
			return next.RoundTrip(r)
		})
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- controller.Run(ctx, rc, cfg, extensions...) }()
	c.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	return c
}

func (c *running) takeWrites() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := c.writes
	c.writes = nil
	return writes
}

func sweep(t *testing.T) {
	ctx := context.Background()
	for _, list := range []client.ObjectList{&v1alpha3.MachineOperationList{}, &v1alpha3.MachinePoolList{}, &v1alpha3.MachineList{}, &corev1.NodeList{}} {
		expect.NoError(t, f.Client.List(ctx, list))
		items, err := meta.ExtractList(list)
		expect.NoError(t, err)
		for _, item := range items {
			o := item.(client.Object)
			expect.NoError(t, client.IgnoreNotFound(f.Client.Patch(ctx, o, mergePatch(`{"metadata":{"finalizers":null}}`))))
			expect.NoError(t, client.IgnoreNotFound(f.Client.Delete(ctx, o)))
		}
	}
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

func patch(t *testing.T, o client.Object, text string) {
	t.Helper()
	expect.NoError(t, f.Client.Patch(t.Context(), o, mergePatch(text)))
}

// add creates Machines named prefix-0 and so on, each with a host of its own.
func add(t *testing.T, prefix string, n int, change ...func(*v1alpha3.Machine)) (hosts []*fleet.Host, machines []*v1alpha3.Machine) {
	t.Helper()
	return addWith(t, fleet.HostOptions{}, prefix, n, change...)
}

func addWith(t *testing.T, options fleet.HostOptions, prefix string, n int, change ...func(*v1alpha3.Machine)) (hosts []*fleet.Host, machines []*v1alpha3.Machine) {
	t.Helper()
	for i := range n {
		h, err := f.AddHost(options)
		expect.NoError(t, err)
		m := fleet.Machine(fmt.Sprint(prefix, "-", i), h.Addr())
		for _, do := range change {
			do(m)
		}
		expect.NoError(t, f.Client.Create(t.Context(), m))
		hosts, machines = append(hosts, h), append(machines, m)
	}
	return hosts, machines
}

func await(t *testing.T, what string, is func(v1alpha3.MachineStatus) bool, machines ...*v1alpha3.Machine) {
	t.Helper()
	for _, m := range machines {
		expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error {
			key := client.ObjectKeyFromObject(m)
			*m = v1alpha3.Machine{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}
			if err := f.Client.Get(ctx, key, m); err != nil {
				return err
			}
			s := m.Status
			return expect.That(s.ObservedGeneration == m.Generation && is(s), "%s is not %s but %s: %s (%+v)", m.Name, what, s.Phase, s.Message, s.AKS)
		}))
	}
}

func awaitSettled(t *testing.T, machines ...*v1alpha3.Machine) {
	t.Helper()
	await(t, "settled", func(s v1alpha3.MachineStatus) bool {
		return s.Phase == v1alpha3.PhaseReady && s.SettingsVersion == s.ObservedSettingsVersion && !s.Verification.IsPending()
	}, machines...)
}

func awaitGone(t *testing.T, o client.Object) {
	t.Helper()
	expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error {
		err := f.Client.Get(ctx, client.ObjectKeyFromObject(o), o)
		return errors.Join(client.IgnoreNotFound(err), expect.That(err != nil, "%s is held by %v", o.GetName(), o.GetFinalizers()))
	}))
}

func logins(hosts ...*fleet.Host) (n int) {
	for _, h := range hosts {
		n += h.Stats().Connections
	}
	return n
}
