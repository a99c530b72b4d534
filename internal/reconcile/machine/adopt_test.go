package machine

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

var foreignKubelet = hostrecord.Install{Settings: hostrecord.Foreign, Release: v1alpha3.Release{Kubernetes: oldVersion}}

// adopting has nodes that another tool made, each with a pod and a Machine that is to adopt it.
func adopting(t *testing.T, machines, maxUnavailable int) *world {
	w := newWorld(t, machines, maxUnavailable)
	for _, s := range w.sites {
		s.machine.Spec.Adopt, s.machine.Spec.Paused, s.running, s.mustRegister = true, true, foreignKubelet, true
		w.heartbeat(s)
		s.edit(func(m *v1alpha3.Machine) { m.Spec.Paused = false })
	}
	return w
}

func (w *world) claimForeign(s *site, op provision.Join, req provision.Request) error {
	if !req.Node.Live || !s.kubeletRuns() || s.machine.IsLeaving() {
		return refused(v1alpha3.ReasonNotAdoptable, "it is not reporting")
	}
	s.machine.Finalizers = []string{v1alpha3.Finalizer}
	s.record = &hostrecord.Record{
		Node: s.name, Pool: op.Pool, State: hostrecord.Joined, Applied: foreignKubelet, Operations: op.Counters, Link: new(w.link),
		Adopted: &hostrecord.Adopted{KeepsRuntime: !op.Goal.Spec.Runtime.UseExisting},
	}
	return nil
}

func (s *site) isForeign() bool { return s.running == foreignKubelet }

func TestATakeoverRestartsKubeletOnceAndAnUpgradeComesAfterIt(t *testing.T) {
	w := adopting(t, 3, 1)
	w.sites[2].edit(upgrade)
	w.settle()
	w.suffered(w.sites[0], harm{restarts: 1})
	w.suffered(w.sites[2], harm{restarts: 2, cordons: 1, evictions: 1})
	for _, s := range w.sites {
		if a := s.machine.Status.Applied; a.Adoption.Stage != v1alpha3.AdoptionDone || a.Release.Runtime.Containerd != "" || s.tokens > 0 {
			w.fail(s, "has %+v, after %d tokens", a, s.tokens)
		}
	}
}

func TestATakeoverThatFailsIsUndoneAndStopsTheOthers(t *testing.T) {
	w := adopting(t, 3, 1)
	first := w.sites[0]
	w.awaitStage(first, v1alpha3.StageVerifying)
	first.podsFail = true
	w.awaitStage(first, v1alpha3.StageRollingBack)
	first.podsFail = false
	w.runFor(time.Hour)
	for _, s := range w.sites {
		if w.says(s, "RolledBack"); !s.isForeign() || s.machine.Status.Phase != v1alpha3.PhaseFailed {
			w.fail(s, "has not got its own kubelet")
		}
	}
	w.suffered(w.sites[1], harm{})
	first.retry("now")
	w.settle()
}

func TestANodeThatWasNotTakenOverIsLeftAsItWas(t *testing.T) {
	for name, meanwhile := range map[string]func(*world, *site){
		"with its status":    func(*world, *site) {},
		"with none":          func(w *world, s *site) { s.replaceStatus(v1alpha3.MachineStatus{}); w.restartController() },
		"without spec.adopt": func(_ *world, s *site) { s.edit(func(m *v1alpha3.Machine) { m.Spec.Adopt = false }) },
		"without its record": func(_ *world, s *site) { s.record = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := adopting(t, 1, 1)
			s := w.sites[0]
			s.readOnly = true
			w.runFor(time.Minute)
			s.edit(func(m *v1alpha3.Machine) { askReboot(m); askRepave(m) })
			w.runFor(time.Hour)
			meanwhile(w, s)
			s.edit(w.delete)
			w.settle()
			if w.suffered(s, harm{}); !nodes.IsReady(s.node) || len(s.node.Labels) > 0 {
				t.Errorf("its Node is %+v", s.node)
			}
		})
	}
}

func TestAnAdoptedNodeGetsMachinasRuntimeOnlyWhenAsked(t *testing.T) {
	for name, c := range map[string]struct {
		useExisting bool
		ask         func(*v1alpha3.Machine)
		want        harm
	}{
		"by unsetting useExisting": {true, func(m *v1alpha3.Machine) { m.Spec.Kubernetes.Runtime.UseExisting = false }, harm{cordons: 1, evictions: 1, restarts: 1}},
		"by a repave":              {false, askRepave, harm{cordons: 1, evictions: 1, wipes: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			w := adopting(t, 1, 1)
			s := w.sites[0]
			s.edit(func(m *v1alpha3.Machine) { m.Spec.Kubernetes.Runtime.UseExisting = c.useExisting })
			w.settle()
			w.runFor(time.Hour)
			w.forgetCounts()
			s.edit(c.ask)
			w.settle()
			if w.suffered(s, c.want); s.running.Release.Runtime.Containerd == "" {
				w.fail(s, "has the host's own runtime")
			}
		})
	}
}

func TestAPoolThatSurgesAdoptsInPlace(t *testing.T) {
	w := adopting(t, 2, 1)
	for _, s := range w.sites {
		s.edit(func(m *v1alpha3.Machine) { m.Spec.Kubernetes = nil })
	}
	w.pool = &v1alpha3.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha3.MachinePoolSpec{Strategy: v1alpha3.Strategy{MaxSurge: &w.config.MaxUnavailable}}}
	w.settle()
	for _, s := range w.sites {
		w.suffered(s, harm{restarts: 1})
	}
}

func TestNoPoolTakesInANodeThatAnEarlierReleaseLeftWithoutASpec(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	s.machine.Spec.Kubernetes = nil
	w.pool = &v1alpha3.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha3.MachinePoolSpec{Template: v1alpha3.KubernetesSpec{MaxPods: 9}}}
	w.restartController()
	w.runFor(time.Hour)
	w.suffered(s, harm{})
	s.edit(func(*v1alpha3.Machine) {})
	w.settle()
	w.suffered(s, harm{restarts: 1})
}
