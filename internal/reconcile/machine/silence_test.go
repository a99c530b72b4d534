package machine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/trouble"
)

// windowLater gives every Machine a window that opens in six hours.
func (w *world) windowLater() {
	w.editGoal(func(k *spec) {
		k.Maintenance.Windows = []v1alpha3.Window{{Start: w.now.Add(6 * time.Hour).UTC().Format("15:04"), Duration: metav1.Duration{Duration: time.Hour}}}
	})
}

func (w *world) troubles() string {
	var all []string
	for _, s := range w.sites {
		for _, t := range trouble.Of(s.machine) {
			all = append(all, fmt.Sprint(s.name, " ", t.Kind))
		}
	}
	return strings.Join(all, ", ")
}

func (s *site) history() (text string) {
	for _, change := range s.machine.Status.History {
		text += change.Message + "\n"
	}
	return text
}

func TestWhetherAHostIsSkippedIsDecidedWhenItsTurnComes(t *testing.T) {
	w := joined(t, 3, 1)
	w.windowLater()
	op := w.startOperation(patchAndReboot)
	for _, s := range w.sites {
		s.edit(stopService)
	}
	w.runFor(time.Hour)
	for _, s := range w.sites[1:] {
		s.edit(func(m *v1alpha3.Machine) { m.Spec.OutOfService = nil })
	}
	w.ended(op, "Failed 2+0+1 of 3 [0 1 1]")
	w.runFor(time.Minute)
	if !slices.Equal(op.Status.LeftOut, []string{"m0"}) || !strings.Contains(w.sites[0].history(), "skipped: the Machine is out of service") {
		t.Errorf("status is %+v, and the history:\n%s", op.Status, w.sites[0].history())
	}
}

func TestAnOperationDoesNotPassOverAHostThatIsBeingRepaved(t *testing.T) {
	w := joined(t, 2, 1)
	s := w.sites[0]
	s.edit(func(m *v1alpha3.Machine) { m.Spec.Operations.RepaveCounter++ })
	w.await("it is wiped", func() bool { return s.machine.Status.Applied == nil })
	w.ended(w.startOperation(withoutDrain), "Complete 2+0+0 of 2 [1 1]")
}

func TestOperationsRunInTheOrderInWhichTheyWereMadeUntilOneIsCanceled(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	w.windowLater()
	first := w.startOperation(patchAndReboot)
	second := w.startOperation(withoutDrain)
	w.runFor(time.Hour)
	if waiting := s.machine.Status.Waiting; s.scripts > 0 || len(waiting) != 2 || !strings.Contains(waiting[1].Message, "machina cancel --operation op1") || w.troubles() != "" {
		t.Fatalf("after %d scripts, it waits for %+v, with %s", s.scripts, waiting, w.troubles())
	}
	first.Spec.Canceled = true
	w.wakeAll()
	w.ended(second, "Complete 1+0+0 of 1 [1]")
	w.ended(first, "Failed 0+0+0 of 1 [1]")
	w.runFor(12 * time.Hour)
	if w.suffered(s, harm{}); !strings.Contains(s.history(), "op1 did not begin here: it was canceled") || !slices.Equal(first.Status.LeftOut, []string{"m0"}) {
		t.Errorf("status is %+v, and the history:\n%s", first.Status, s.history())
	}
}

func TestARequestThatIsWithdrawnIsRecordedAndOneThatIsCarriedOutIsNot(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	s.edit(func(m *v1alpha3.Machine) { m.Spec.Operations.RebootCounter = 1 })
	w.awaitStage(s, v1alpha3.StageVerifying)
	s.edit(func(m *v1alpha3.Machine) { m.Spec.Operations = v1alpha3.Operations{} })
	w.runFor(time.Hour)
	if strings.Contains(s.history(), "canceled") {
		t.Fatal(s.history())
	}
	w.windowLater()
	s.edit(func(m *v1alpha3.Machine) { m.Spec.Operations = v1alpha3.Operations{RebootCounter: 2, RepaveCounter: 1} })
	w.runFor(time.Minute)
	w.restartController()
	s.edit(func(m *v1alpha3.Machine) { m.Spec.Operations = v1alpha3.Operations{} })
	w.runFor(12 * time.Hour)
	if h := s.history(); strings.Count(h, "canceled") != 2 || !strings.Contains(h, "rebootCounter was lowered or removed") || s.reboots != 1 || s.wipes != 0 {
		t.Errorf("after %d reboots and %d wipes:\n%s", s.reboots, s.wipes, h)
	}
}

func TestAKubeletThatKeepsCrashingIsQuotedWithTheTimeOfTheRollback(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	w.setVersion(brokenVersion)
	w.awaitStage(s, v1alpha3.StageVerifying)
	at := s.machine.Status.Disruption.Since.Add(w.config.JoinTimeout)
	w.runFor(20 * time.Second)
	w.says(s, "last reported: bad flag; the change is rolled back at "+at.UTC().Format("15:04:05 MST"))
	if w.awaitStage(s, v1alpha3.StageRollingBack); w.now.Sub(at) > 2*time.Second {
		t.Errorf("the rollback came %s late", w.now.Sub(at))
	}
}

func TestABudgetThatPacesADrainRaisesNoWarningAndOneThatHoldsItDoes(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	s.budgetHoldsPod = true
	w.setVersion(newVersion)
	w.runFor(time.Minute)
	if w.says(s, "draining: a disruption budget holds the pod"); strings.Contains(fmt.Sprint(s.events), "DrainBlocked") || w.troubles() != "" {
		t.Fatal(s.events, w.troubles())
	}
	w.runFor(2 * time.Minute)
	if w.says(s, "drain.force"); w.troubles() != "m0 held" {
		t.Error(w.troubles())
	}
}

func TestEachFaultIsItsOwnKindOfTrouble(t *testing.T) {
	for _, c := range []struct {
		name, want string
		strike     func(*world)
	}{
		{"a rollback", "m0 rolled_back, m1 halted", func(w *world) { w.setVersion(brokenVersion) }},
		{"a rollback, while another waits for its window", "m0 rolled_back, m1 halted", func(w *world) {
			w.config.Requeue.Ready = 24 * time.Hour
			w.windowLater()
			w.sites[0].edit(func(m *v1alpha3.Machine) { m.Spec.Kubernetes.Maintenance.Windows = nil })
			w.setVersion(brokenVersion)
		}},
		{"another host key", "m1 locked_out", func(w *world) { w.sites[1].rekeyed = true }},
		{"sshd is down", "m1 unreachable", func(w *world) { w.sites[1].sshDown = true }},
		{"a dead host in a rollout", "m0 held, m1 down", func(w *world) {
			w.sites[1].poweredOff = true
			w.runFor(5 * time.Minute)
			w.sites[0].edit(upgrade)
		}},
		{"a disk that is read-only", "m0 held", func(w *world) { w.sites[0].readOnly = true; w.sites[0].edit(upgrade) }},
		{"no pod starts", "m0 unproven", func(w *world) { w.sites[0].podsFail = true; w.sites[0].retry("now") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := joined(t, 2, 1)
			c.strike(w)
			if w.runFor(time.Hour); w.troubles() != c.want {
				t.Errorf("got %q, want %q\n%s", w.troubles(), c.want, w)
			}
		})
	}
}

func TestAHealthyRolloutAndAWaitForAWindowAreNeverTrouble(t *testing.T) {
	w := pooled(t, 4, 1)
	w.windowLater()
	w.setVersion(oldVersion)
	w.startOperation(patchAndReboot)
	w.editPool(func(p *v1alpha3.MachinePoolSpec) { p.Replicas = new(int32(3)) })
	phases := map[v1alpha3.Phase]bool{}
	w.runUntil(8*time.Hour, func() bool {
		for _, s := range w.sites {
			phases[s.machine.Status.Phase] = true
		}
		if w.troubles() != "" {
			t.Fatalf("%s\n%s", w.troubles(), w)
		}
		return false
	})
	if phases[v1alpha3.PhaseDeleting] || !phases[v1alpha3.PhaseLeaving] || !phases[v1alpha3.PhaseRebooting] {
		t.Errorf("the phases were %v", phases)
	}
}

func TestAHostThatReturnsWithAnotherKeyIsDegradedAtOnce(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	s.rekeyed, s.boot = true, s.boot+1
	w.runFor(20 * time.Second)
	if w.says(s, "another key"); s.machine.Status.Phase != v1alpha3.PhaseDegraded {
		w.fail(s, "is %s", s.machine.Status.Phase)
	}
	w.suffered(s, harm{})
}

func TestInAPoolThatUsesExistingRuntimesAHostWithoutOneGetsMachinas(t *testing.T) {
	w := newWorld(t, 2, 1)
	w.sites[1].noRuntime = true
	for _, s := range w.sites {
		s.machine.Spec.Kubernetes = nil
	}
	w.pool = &v1alpha3.MachinePool{Spec: v1alpha3.MachinePoolSpec{Template: spec{Version: oldVersion, Runtime: v1alpha3.Runtime{UseExisting: true}}}}
	w.pool.Name = "p"
	w.settle()
	w.setVersion(newVersion)
	w.settle()
	if own, fresh := w.sites[0].running.Release, w.sites[1].running.Release; own.Runtime.Containerd != "" || fresh.Runtime.Containerd == "" || fresh.Kubernetes != newVersion || w.sites[1].wipes > 0 {
		t.Errorf("they run %+v and %+v", own, fresh)
	}
}
