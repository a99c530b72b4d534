package machine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
)

func (w *world) failOperation(s *site, reason v1alpha3.Reason, report provision.Report) {
	w.reconcile(s, false)
	s.task.Done, s.task.Err, s.task.Report = true, refused(reason, "no"), report
	w.reconcile(s, false)
}

func TestBackOffDoublesToItsLimitAndStartsHigherForARefusedLogin(t *testing.T) {
	for reason, want := range map[v1alpha3.Reason]string{
		v1alpha3.ReasonStepFailed:           "[1m0s 2m0s 4m0s 8m0s 10m0s 10m0s]",
		v1alpha3.ReasonAuthenticationFailed: "[3m0s 6m0s 10m0s 10m0s 10m0s 10m0s]",
		v1alpha3.ReasonUnreachable:          "[30s 30s 30s 30s 30s 30s]",
		v1alpha3.ReasonConnectionLost:       "[1s 2s 4s 8s 16s 30s]",
	} {
		w := newWorld(t, 1, 1)
		s := w.sites[0]
		var waits []time.Duration
		for range 6 {
			w.failOperation(s, reason, provision.Report{})
			next := s.machine.Status.NextAttemptTime.Time
			waits, w.now = append(waits, next.Sub(w.now)), next.Add(-time.Millisecond)
			w.restartController()
			if w.reconcile(s, false); s.task != nil {
				t.Fatalf("%s: a restart shortened the back-off", reason)
			}
			w.now = next
		}
		if fmt.Sprint(waits) != want {
			t.Errorf("%s: %v", reason, waits)
		}
	}
}

func TestAJoinThatFoundItsNodeRunningElsewhereGoesOnAsSoonAsThatNodeIsDeleted(t *testing.T) {
	w := newWorld(t, 1, 1)
	s := w.sites[0]
	s.node = &corev1.Node{}
	w.failOperation(s, v1alpha3.ReasonNodeNameTaken, provision.Report{})
	if w.reconcile(s, false); s.task != nil {
		t.Fatal("the back-off ended while the Node was only down")
	}
	s.node = nil
	if w.reconcile(s, false); s.task == nil || s.machine.Status.Phase == v1alpha3.PhaseFailed {
		t.Errorf("the Node is gone, and the Machine is still %s: %s", s.machine.Status.Phase, s.machine.Status.Message)
	}
}

func TestTheConfigSetsTheWaitsAfterAFailureAndForANodeThatIsNotReady(t *testing.T) {
	w := newWorld(t, 2, 1)
	w.config.Requeue.Failed, w.config.Requeue.Joining = 7*time.Second, 11*time.Second

	failing := w.sites[0]
	w.failOperation(failing, v1alpha3.ReasonStepFailed, provision.Report{})
	if wait := failing.machine.Status.NextAttemptTime.Sub(w.now); wait != 7*time.Second {
		t.Errorf("a failed join is tried again after %s", wait)
	}

	joining := w.sites[1]
	w.reconcile(joining, false)
	w.finishOperation(joining, false)
	if w.reconcile(joining, false); joining.wakeAt.Sub(w.now) != 11*time.Second {
		t.Errorf("a host without a Node is inspected after %s", joining.wakeAt.Sub(w.now))
	}
	w.now = joining.wakeAt
	if w.reconcile(joining, false); joining.task == nil {
		t.Error("it is not inspected then")
	}
}

func TestAPausedMachineIsNotContacted(t *testing.T) {
	w := newWorld(t, 1, 1)
	s := w.sites[0]
	s.machine.Spec.Paused = true
	if w.runFor(time.Hour); s.logins > 0 {
		t.Error("it was logged in to")
	}
}

func TestAKubeletThatMakesNoNodeFailsAtTheJoinTimeoutAndTakesAnUpdate(t *testing.T) {
	w := newWorld(t, 1, 1)
	s := w.sites[0]
	s.neverRegisters = true
	w.runFor(w.config.JoinTimeout - 20*time.Second)
	w.says(s, "NotJoined", "waiting for kubelet to register")
	w.runFor(30 * time.Second)
	if w.says(s, "JoinTimedOut"); s.machine.Status.Phase != v1alpha3.PhaseFailed {
		t.Errorf("it is %s", s.machine.Status.Phase)
	}
	s.neverRegisters = false
	s.edit(upgrade)
	if w.settle(); s.tokens != 1 {
		t.Errorf("it took %d tokens", s.tokens)
	}
}

func TestTheFinalizerAndThePinsComeBackAfterAReplace(t *testing.T) {
	for _, paused := range []bool{false, true} {
		w := joined(t, 1, 1)
		s := w.sites[0]
		s.sshDown = true
		s.edit(func(m *v1alpha3.Machine) { m.Finalizers, m.Annotations, m.Spec.Paused = nil, nil, paused })
		w.restartController()
		w.reconcile(s, false)
		if pins, _ := s.machine.PinnedKeys(); pins.Host != "key" || !slices.Contains(s.machine.Finalizers, v1alpha3.Finalizer) {
			t.Errorf("it has %+v and %v", pins, s.machine.Finalizers)
		}
	}
}

func TestAKeyIsPinnedEvenIfTheLoginThenFails(t *testing.T) {
	w := newWorld(t, 1, 1)
	s := w.sites[0]
	w.failOperation(s, v1alpha3.ReasonPrivilegeDenied, provision.Report{Pins: v1alpha3.PinnedKeys{Host: "key", Bastions: map[string]string{"jump:22": "other"}}})
	if pins, _ := s.machine.PinnedKeys(); pins.Host != "key" || pins.Of("jump:22") != "other" {
		t.Errorf("it has pinned %+v", pins)
	}
	if w.reconcile(s, false); s.task != nil {
		t.Error("its own pin ended the back-off")
	}
}

func TestAHostThatNobodyAsksToBeANodeGetsNoToken(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	w.forgetCounts()
	s.edit(func(m *v1alpha3.Machine) {
		m.Spec.Kubernetes, m.Finalizers, m.Status = nil, nil, v1alpha3.MachineStatus{}
	})
	s.deleteNode()
	w.restartController()
	w.runFor(time.Hour)
	if w.says(s, "GoalMissing"); s.tokens > 0 || s.node != nil {
		w.fail(s, "has joined")
	}
}

func TestStatusAndRepairGoOnWhileTheNodeMayNotBePatched(t *testing.T) {
	w := joined(t, 1, 1)
	s := w.sites[0]
	s.refusesPatches = true
	s.edit(func(m *v1alpha3.Machine) { m.Spec.Kubernetes.NodeLabels = map[string]v1alpha3.LabelValue{"a": "b"} })
	w.runFor(time.Minute)
	w.says(s, "NodeChangeRefused", "the policy says no")
	w.forgetCounts()
	s.kubeletBroken = true
	if w.runFor(10 * time.Minute); s.machine.Status.Phase != v1alpha3.PhaseDegraded || s.logins == 0 {
		w.fail(s, "is no longer looked after")
	}
	s.faults = faults{}
	w.settle()
}

func TestAnEditToTheWayToAHostIsTriedAtOnce(t *testing.T) {
	for name, edit := range map[string]func(*site){
		"its address": func(s *site) { s.edit(func(m *v1alpha3.Machine) { m.Spec.SSH.Host = "elsewhere" }) },
		"its retry":   func(s *site) { s.retry("now") },
		"its Secret":  func(s *site) { s.secrets, s.woken = "another key", true },
	} {
		for _, restart := range []bool{false, true} {
			w := joined(t, 1, 1)
			s := w.sites[0]
			s.sshDown = true
			if edit(s); restart {
				w.restartController()
			}
			if w.runFor(0); s.machine.Status.Failure == nil {
				t.Errorf("an edit to %s is not found out (restart: %t)", name, restart)
			}
		}
	}
}
