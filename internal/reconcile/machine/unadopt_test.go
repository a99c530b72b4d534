package machine

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
)

func askForUnadoption(m *v1alpha3.Machine) { m.Spec.Unadopt = true }

func adopted(t *testing.T, machines int) *world {
	w := adopting(t, machines, 1)
	w.settle()
	w.forgetCounts()
	return w
}

func (w *world) awaitHandedBack(s *site) {
	w.Helper()
	w.await(s.name+" is handed back", func() bool { return s.machine.Status.Phase == v1alpha3.PhaseLeaving && s.task == nil })
}

func TestNodesAreHandedBackInTurnWithTheirPodsAndTheirMachinesThenGoWithoutAReset(t *testing.T) {
	w := adopted(t, 3)
	for _, s := range w.sites[:2] {
		s.edit(askForUnadoption)
	}
	w.sites[2].edit(func(m *v1alpha3.Machine) { m.Spec.Unadopt, m.DeletionTimestamp = true, new(metav1.NewTime(w.now)) })
	w.runFor(time.Hour)
	for _, s := range w.sites[:2] {
		w.awaitHandedBack(s)
		s.edit(func(m *v1alpha3.Machine) { m.DeletionTimestamp = new(metav1.NewTime(w.now)) })
	}
	w.settle()
	for _, s := range w.sites {
		if w.suffered(s, harm{restarts: 1}); !s.isForeign() || !s.hasPod || s.node.Labels[v1alpha3.MachineLabel] != "" || len(s.node.Annotations) > 0 {
			t.Errorf("%s runs %+v, as %+v", s.name, s.running, s.node.ObjectMeta)
		}
	}
}

func TestANodeThatCannotGoBackStaysWithMachina(t *testing.T) {
	for _, c := range []struct {
		name, says string
		fault      faults
		want       harm
	}{
		{"its kubelet is gone", "the old kubelet is gone", faults{oldKubeletIsGone: true}, harm{}},
		{"its kubelet exits", "did not work with the old kubelet", faults{oldKubeletExits: true}, harm{restarts: 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := adopted(t, 1)
			s := w.sites[0]
			s.faults = c.fault
			s.edit(askForUnadoption)
			w.runFor(3 * time.Hour)
			w.says(s, c.says)
			s.edit(func(m *v1alpha3.Machine) { m.Spec.Unadopt = false })
			w.settle()
			w.suffered(s, c.want)
		})
	}
}

func TestHandingBackCarriesOnWhateverIsLost(t *testing.T) {
	for steps := range 30 {
		for _, losesStatus := range []bool{false, true} {
			t.Run(fmt.Sprint("after ", steps, " steps, losing status: ", losesStatus), func(t *testing.T) {
				w := adopted(t, 1)
				s, left := w.sites[0], steps
				s.edit(askForUnadoption)
				w.runUntil(time.Minute, func() bool { left--; return left < 0 })
				if w.finishOperation(s, true); losesStatus {
					s.replaceStatus(v1alpha3.MachineStatus{})
				}
				w.restartController()
				w.runFor(time.Hour)
				w.awaitHandedBack(s)
				if w.suffered(s, harm{restarts: 1}); s.record.Previous != nil {
					w.fail(s, "still keeps the way back")
				}
			})
		}
	}
}
