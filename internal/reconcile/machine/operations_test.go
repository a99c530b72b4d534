package machine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"unbounded-kube.io/machina/api/v1alpha3"
)

func patchAndReboot(s *v1alpha3.MachineOperationSpec) { s.Reboot = v1alpha3.RebootIfRequired }
func withoutDrain(s *v1alpha3.MachineOperationSpec)   { s.Drain = new(false) }

// ended checks how an operation did, and how many scripts each host has run.
func (w *world) ended(op *v1alpha3.MachineOperation, want string) {
	w.Helper()
	w.awaitEnd(op)
	s, scripts := op.Status, []int{}
	for _, site := range w.sites {
		scripts = append(scripts, site.scripts)
	}
	if got := fmt.Sprintf("%s %d+%d+%d of %d %v", s.Conditions[0].Type, s.Succeeded, s.Failed, s.Skipped, s.Total, scripts); got != want {
		w.Fatalf("it ended as %q, want %q: %s\n%s", got, want, s.Message, w)
	}
}

func TestAnOperationDoesToEachNodeWhatItAsksAndNoMore(t *testing.T) {
	for _, c := range []struct {
		name    string
		spec    func(*v1alpha3.MachineOperationSpec)
		scripts string
		want    harm
	}{
		{"a patch that needs a reboot gets one in the same drain", patchAndReboot, "[1 1 1]", harm{cordons: 1, evictions: 1, reboots: 1}},
		{"by default there is a drain and no reboot", func(*v1alpha3.MachineOperationSpec) {}, "[1 1 1]", harm{cordons: 1, evictions: 1}},
		{"a script that disturbs nothing gets no cordon", withoutDrain, "[1 1 1]", harm{}},
		{"a reboot that is not required costs no drain", func(s *v1alpha3.MachineOperationSpec) { s.Script, s.Reboot = nil, v1alpha3.RebootIfRequired }, "[0 0 0]", harm{}},
		{"a reboot needs no script", func(s *v1alpha3.MachineOperationSpec) { s.Script, s.Reboot = nil, v1alpha3.RebootAlways }, "[0 0 0]", harm{cordons: 1, evictions: 1, reboots: 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := pooled(t, 3, 1)
			w.ended(w.startOperation(c.spec), "Complete 3+0+0 of 3 "+c.scripts)
			if last := w.sites[2]; c.want.reboots > 0 && last.machine.Status.Host.RebootRequired != nil {
				w.fail(last, "is said to need the reboot that it has just had")
			}
			w.settle()
			for _, s := range w.sites {
				w.suffered(s, c.want)
			}
		})
	}
}

func TestAFailureStopsAnOperationAtThatHost(t *testing.T) {
	for _, c := range []struct {
		name, want, says string
		spec             func(*v1alpha3.MachineOperationSpec)
	}{
		{"with a drain", "Failed 1+1+0 of 4 [1 1 0 0]", "stopped at m1, with 2 not begun: the script exited with 1", patchAndReboot},
		{"without one", "Failed 1+1+0 of 4 [1 1 0 0]", "stopped at m1", withoutDrain},
		{"unless maxFailures allows it", "Complete 3+1+0 of 4 [1 1 1 1]", "1 failed", func(s *v1alpha3.MachineOperationSpec) { s.MaxFailures = 1 }},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := pooled(t, 4, 1)
			w.sites[1].scriptFails = true
			op := w.startOperation(c.spec)
			w.ended(op, c.want)
			w.settle()
			if !strings.Contains(op.Status.Message, c.says) || !slices.Equal(op.Status.FailedMachines, []string{"m1"}) || w.sites[1].reboots > 0 {
				t.Errorf("status is %+v, after %d reboots", op.Status, w.sites[1].reboots)
			}
		})
	}
}

func TestAScriptThatBreaksItsNodeReachesOneHostWhateverTheBudget(t *testing.T) {
	w := pooled(t, 4, 4)
	op := w.startOperation(func(s *v1alpha3.MachineOperationSpec) { s.Script.Text = fatalScript })
	w.ended(op, "Failed 0+1+0 of 4 [1 0 0 0]")
}

func TestAScriptRunsOnceWhateverDiesInBetween(t *testing.T) {
	for name, spec := range map[string]func(*v1alpha3.MachineOperationSpec){"with a drain": patchAndReboot, "without one": withoutDrain} {
		for steps := range 70 {
			for fault, strike := range map[string]func(*world, []v1alpha3.MachineStatus){
				"the controller is killed": func(w *world, _ []v1alpha3.MachineStatus) { w.restartController() },
				"status is put back": func(w *world, old []v1alpha3.MachineStatus) {
					for i, s := range w.sites {
						s.replaceStatus(old[i])
					}
					w.restartController()
				},
			} {
				t.Run(fmt.Sprint(name, ", after ", steps, " steps ", fault), func(t *testing.T) {
					w := joined(t, 2, 1)
					op := w.startOperation(spec)
					old := []v1alpha3.MachineStatus{w.sites[0].machine.Status, w.sites[1].machine.Status}
					left := steps
					w.await("the moment has come", func() bool { left--; return left < 0 || op.Status.CompletionTime != nil })
					for _, s := range w.sites {
						w.finishOperation(s, true)
					}
					strike(w, old)
					w.ended(op, "Complete 2+0+0 of 2 [1 1]")
					w.settle()
					for _, s := range w.sites {
						if op.Spec.Drains() && s.reboots != 1 {
							w.fail(s, "was rebooted %d times", s.reboots)
						}
					}
				})
			}
		}
	}
}

func TestADeadHostHoldsUpNoOtherAndIsSkippedOnceItIsOutOfService(t *testing.T) {
	for _, spec := range []func(*v1alpha3.MachineOperationSpec){patchAndReboot, withoutDrain} {
		w := joined(t, 3, 1)
		w.sites[0].sshDown = true
		op := w.startOperation(spec)
		w.runFor(time.Hour)
		if op.Status.Succeeded != 2 || !strings.Contains(op.Status.Message, "machina service stop m0") {
			t.Fatalf("status is %+v", op.Status)
		}
		w.sites[0].edit(stopService)
		w.ended(op, "Failed 2+0+1 of 3 [0 1 1]")
	}
}

func TestPausingOrDeletingAnOperationCallsOffWhatHasNotBegun(t *testing.T) {
	w := joined(t, 3, 1)
	op := w.startOperation(patchAndReboot)
	w.await("the first script has begun", func() bool { return w.sites[0].machine.Status.Runs[0].State == v1alpha3.RunRunning })
	op.Spec.Paused = true
	w.wakeAll()
	w.runFor(time.Hour)
	w.suffered(w.sites[0], harm{cordons: 1, evictions: 1, reboots: 1})
	w.suffered(w.sites[1], harm{})

	w.sites[1].budgetHoldsPod, op.Spec.Paused = true, false
	w.wakeAll()
	w.awaitStage(w.sites[1], v1alpha3.StageDraining)
	w.runFor(time.Minute)
	w.deleteOperation(op)
	w.settle()
	w.suffered(w.sites[1], harm{cordons: 1})
	if w.suffered(w.sites[2], harm{}); len(w.sites[0].machine.Status.Runs)+len(w.sites[2].machine.Status.Runs) > 0 {
		t.Error("status still has runs")
	}
}

func TestAnOperationThatWasRestoredWithoutItsStatusIsNotRunAgain(t *testing.T) {
	w := joined(t, 1, 1)
	op := w.startOperation(withoutDrain)
	w.awaitEnd(op)
	op.UID, op.Status, op.Annotations = "restored", v1alpha3.MachineOperationStatus{}, map[string]string{v1alpha3.EndedAnnotation: op.Name + "/Complete"}
	w.wakeAll()
	w.runFor(time.Hour)
	if !meta.IsStatusConditionTrue(op.Status.Conditions, v1alpha3.ConditionComplete) || w.sites[0].scripts != 1 {
		t.Errorf("status is %+v, after %d scripts", op.Status, w.sites[0].scripts)
	}
}

func TestAnOperationThatNamesAMissingMachineRunsNowhere(t *testing.T) {
	w := joined(t, 1, 1)
	op := w.startOperation(func(s *v1alpha3.MachineOperationSpec) { s.Selector, s.Machines = nil, []string{"m0", "typo"} })
	if w.ended(op, "Failed 0+0+0 of 0 [0]"); !strings.Contains(op.Status.Message, "typo") {
		t.Error(op.Status.Message)
	}
}
