package machine

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

const (
	// locksOut is the value of a sysctl under which machina cannot log in, and cutsOff one under which kubelet cannot report.
	locksOut = "666"
	cutsOff  = "667"
)

func withSysctl(value string) v1alpha3.HostSettings {
	return v1alpha3.HostSettings{Sysctls: map[string]string{"net.some": value}}
}

func (w *world) setSysctl(value string) {
	w.editGoal(func(k *v1alpha3.KubernetesSpec) { k.Host = withSysctl(value) })
}

func (w *world) hostWith(sysctl string) string {
	return goal.For(&v1alpha3.Machine{Spec: v1alpha3.MachineSpec{Kubernetes: &v1alpha3.KubernetesSpec{Host: withSysctl(sysctl)}}}, nil, w.defaults()).Goal.Host
}

// runGuard is the host undoing a change by itself.
func (w *world) runGuard(s *site) {
	if r := s.record; !s.lockedUntil.IsZero() && !w.now.Before(s.lockedUntil) {
		r.RolledBack = &hostrecord.RolledBack{Settings: r.Applied.Settings, Message: "the host undid it"}
		r.Applied, r.Previous, s.lockedUntil = *r.Previous, nil, time.Time{}
		w.start(s)
	}
}

// move gives the cluster another address, which the controller starts over for.
func (w *world) move(endpoint string) {
	w.link.Endpoint = endpoint
	w.restartController()
}

func askRenewal(m *v1alpha3.Machine) { m.Spec.Operations.RenewCounter++ }

func TestAChangeThatLocksMachinaOutReachesOneHostWhateverTheBudget(t *testing.T) {
	for name, start := range map[string]func(*testing.T, int, int) *world{"alone": joined, "in a pool": pooled} {
		t.Run(name, func(t *testing.T) {
			w := start(t, 4, 3)
			w.setSysctl(locksOut)
			w.runFor(time.Hour)
			tried := 0
			for _, s := range w.sites {
				if w.says(s, "RolledBack"); s.restarts > 0 {
					tried++
					w.says(s, "the host undid it")
				}
				if s.record.Applied.Host != "" || s.evictions > 0 {
					w.fail(s, "has kept the change, or lost its pod")
				}
			}
			if tried != 1 {
				t.Errorf("%d hosts tried it", tried)
			}
			w.setSysctl("1")
			w.settle()
		})
	}
}

func TestAMoveReachesEveryNodeInPlace(t *testing.T) {
	for name, before := range map[string]func(*world){
		"while the old address answers": func(*world) {},
		"when it is closed": func(w *world) {
			for _, s := range w.sites {
				s.oldAddressClosed = true
			}
			w.runFor(2 * time.Minute)
		},
		"in a pool that replaces its members": func(w *world) {
			w.editPool(func(p *v1alpha3.MachinePoolSpec) { p.Strategy = v1alpha3.Strategy{MaxSurge: new(intstr.FromInt(1))} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := pooled(t, 3, 1)
			before(w)
			w.move("https://second")
			w.settle()
			for _, s := range w.sites {
				w.suffered(s, harm{restarts: 1})
			}
		})
	}
}

func TestAMoveDoesNotWaitBehindAnUpgradeThatNeedsTheOldAddress(t *testing.T) {
	w := joined(t, 2, 1)
	for _, s := range w.sites {
		s.oldAddressClosed = true
	}
	w.runFor(2 * time.Minute)
	w.setVersion(newVersion)
	w.runFor(time.Minute)
	w.move("https://second")
	w.settle()
	for _, s := range w.sites {
		w.suffered(s, harm{restarts: 2, cordons: 1, evictions: 1})
	}
}

func TestARolledBackSpecDoesNotKeepANodeAtTheOldAddress(t *testing.T) {
	w := pooled(t, 3, 1)
	w.setVersion(brokenVersion)
	w.runFor(time.Hour)
	for _, s := range w.sites {
		s.oldAddressClosed = true
	}
	w.runFor(2 * time.Minute)
	w.move("https://second")
	w.runFor(2 * time.Hour)
	tried := 0
	for _, s := range w.sites {
		if !nodes.IsReady(s.node) {
			w.fail(s, "has not followed the cluster")
		}
		if slices.Contains(s.versions, brokenVersion) {
			tried++
		}
	}
	if tried != 1 {
		t.Errorf("%d nodes tried the broken version", tried)
	}
}

func TestARenewalComesAfterAMoveAndOnlyOnce(t *testing.T) {
	w := joined(t, 2, 1)
	w.forgetCounts()
	s := w.sites[0]
	s.edit(askRenewal)
	w.move("https://second")
	w.await("it has a new certificate", func() bool { return s.tokens > 0 })
	if !strings.Contains(s.running.Settings, "-") {
		w.fail(s, "asked for it at the old address")
	}
	w.settle()
	s.replaceStatus(v1alpha3.MachineStatus{})
	w.restartController()
	w.runFor(time.Hour)
	w.suffered(s, harm{restarts: 2})
}

func TestAHookThatIsEditedAfterTheJoinIsSaidNotToHaveRun(t *testing.T) {
	w := newWorld(t, 1, 1)
	s := w.sites[0]
	write := func(script string) {
		w.sources, s.woken = cluster.Sources{{Name: "hooks"}: {"run": cluster.NewValue(script, "")}}, true
		w.runFor(time.Minute)
	}
	s.machine.Spec.Kubernetes.Hooks = []v1alpha3.Hook{{Name: "drivers", When: v1alpha3.BeforeJoin, ConfigMapRef: v1alpha3.ConfigMapKeyRef{Name: "hooks", Key: "run"}}}
	for _, c := range []struct {
		script string
		isSaid bool
	}{{"first", false}, {"second", true}, {"first", false}} {
		if write(c.script); strings.Contains(s.machine.Status.Message, "have not run here; a repave runs them: drivers") != c.isSaid {
			t.Errorf("with the %s script: %q", c.script, s.machine.Status.Message)
		}
	}
	w.suffered(s, harm{})
}
