package fleet_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/controller"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
	"unbounded-kube.io/machina/test/rig"
)

func joinArgs(t *testing.T, name, address string) []string {
	return []string{"join", address, "--name", name, "--ssh-key", file(t, f.Key.PEM), "--config", file(t, []byte(f.ConfigText))}
}

func awaitPresence(t *testing.T, want controller.Presence) {
	t.Helper()
	expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error {
		got, err := controller.FindPresence(ctx, f.Kube)
		return errors.Join(err, expect.That(got == want, "the presence is %+v", got))
	}))
}

func TestCommandsSayWhenNoControllerIsRunning(t *testing.T) {
	c := startController(t, "")
	_, machines := add(t, "watched", 1)
	awaitSettled(t, machines...)
	patch(t, machines[0], `{"spec":{"paused":true}}`)
	for _, running := range []bool{true, false} {
		for _, args := range [][]string{{"status"}, {"status", "-o", "json"}, {"reboot", "watched-0"}, {"repave", "watched-0"}, {"retry", "watched-0"}} {
			out, err := machina(t, args...)
			if expect.NoError(t, err); strings.Contains(out, "no controller is running") == running {
				t.Errorf("with a controller: %t, %v printed:\n%s", running, args, out)
			}
		}
		c.stop()
	}
}

func TestASecondControllerWaitsWhateverItsConfigSays(t *testing.T) {
	first := startController(t, "")
	awaitPresence(t, controller.Presence{Controller: true})
	second := startController(t, "enableLeaderElection: false")
	_, machines := add(t, "led", 3)
	awaitSettled(t, machines...)
	if writes := second.takeWrites(); writes != nil {
		t.Errorf("both have acted: %v", writes)
	}
	first.stop()
	patch(t, machines[0], `{"spec":{"kubernetes":{"maxPods":9}}}`)
	awaitSettled(t, machines...)
}

func TestAControllerWaitsForAnAPIServerThatIsAway(t *testing.T) {
	var refused atomic.Int32
	direct := f.Controller
	f.Controller = rest.CopyConfig(direct)
	f.Controller.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if refused.Add(1) <= 4 {
				return nil, errors.New("no route to the API server")
			}
			return next.RoundTrip(r)
		})
	})
	startController(t, "")
	f.Controller = direct
	_, machines := add(t, "late", 1)
	awaitSettled(t, machines...)
}

func TestJoinTouchesOnlyTheHostsThatItIsGiven(t *testing.T) {
	c := startController(t, "")
	hosts, machines := add(t, "pending", 1)
	awaitSettled(t, machines...)
	c.stop()
	m, before := machines[0], logins(hosts...)
	patch(t, m, `{"spec":{"operations":{"repaveCounter":1}}}`)
	version := m.ResourceVersion

	h, err := f.AddHost(fleet.HostOptions{})
	expect.NoError(t, err)
	_, err = machina(t, joinArgs(t, "another", h.Addr())...)
	expect.NoError(t, err)
	expect.NoError(t, f.Client.Get(t.Context(), client.ObjectKeyFromObject(m), m))
	if logins(hosts...) != before || m.ResourceVersion != version {
		t.Errorf("the other Machine is %s, after %d logins", m.Status.Phase, logins(hosts...)-before)
	}
}

func TestJoinNeverRunsASecondController(t *testing.T) {
	c := startController(t, "tcpProbeTimeout: 1h\nsshConnectTimeout: 1h")
	awaitPresence(t, controller.Presence{Controller: true})
	args := joinArgs(t, "silent", stalling(t, ""))
	// The second time, the Machine is there already, and the controller has nothing to write to it.
	for range 2 {
		out, err := machina(t, append(args, "--timeout", "4s")...)
		if expect.Error(t, err, "silent did not join"); strings.Contains(out, "runs here") {
			t.Fatal(out)
		}
	}

	// It takes over from one that goes, and one that comes waits for it.
	ctx, interrupt := context.WithCancel(t.Context())
	join := startMachina(ctx, t, args...)
	join.awaitOutput(t, "machine/silent")
	c.stop()
	awaitPresence(t, controller.Presence{Join: true})
	hosts, machines := add(t, "patient", 1)
	startController(t, "")
	if _, err := machina(t, append(joinArgs(t, "patient-0", hosts[0].Addr()), "--timeout", "2s")...); err == nil || logins(hosts...) > 0 {
		t.Errorf("a controller acted beside machina join: %v", err)
	}
	interrupt()
	if err := <-join.ended; err == nil {
		t.Error("a join that was interrupted has succeeded")
	}
	awaitSettled(t, machines...)
}

func TestRetryEndsABackOff(t *testing.T) {
	startController(t, "requeue: {pending: 100h}")
	h, err := f.AddHost(fleet.HostOptions{})
	expect.NoError(t, err)
	h.Close()
	m := fleet.Machine("closed", h.Addr())
	expect.NoError(t, f.Client.Create(t.Context(), m))
	await(t, "failed", func(s v1alpha3.MachineStatus) bool { return s.Attempts == 1 }, m)
	_, err = machina(t, "retry", m.Name, "nobody")
	expect.Error(t, err, "there is no Machine nobody")
	_, err = machina(t, "retry", m.Name)
	expect.NoError(t, err)
	await(t, "tried again", func(s v1alpha3.MachineStatus) bool { return s.Attempts == 2 }, m)
}
