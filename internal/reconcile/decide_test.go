package reconcile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision"
)

// checkPlan holds every decision to the promises.
func (w *world) checkPlan(s *site, d *decision) {
	w.Helper()
	was, name := s.machine.Status.Disruption, s.machine.Name
	if was == nil && d.status.Disruption != nil && isReady(s.node) && (s.record == nil || s.record.Previous == nil) {
		out := 0
		for _, other := range w.sites {
			if m := other.machine; other != s && m != nil && (m.Status.Disruption != nil || other.node != nil && !isReady(other.node)) {
				out++
			}
		}
		if out >= w.config.MaxUnavailable.IntValue() {
			w.Fatalf("%s was given its turn while %d others were out", name, out)
		}
	}
	harmless := slices.Contains([]provision.Operation{"", provision.Look, provision.Stage, provision.Join}, d.start)
	if !harmless && isReady(s.node) && s.works() && d.status.Disruption == nil {
		w.Fatalf("%s is healthy, and was sent a %s without its turn", name, d.start)
	}
	wanted := s.machine.DeletionTimestamp != nil || is(d.status.Disruption, v1alpha3.DisruptionRepave)
	if (d.start == provision.Reset || d.deleteNode) && !wanted {
		w.Fatalf("%s was wiped, and nobody asked for it", name)
	}
	if d.status.Phase == v1alpha3.PhaseReady && !isReady(s.node) {
		w.Fatalf("%s is said to be Ready, and its Node is not", name)
	}
}

func (w *world) step(faults bool) {
	s := w.sites[w.rng.IntN(len(w.sites))]
	switch n := w.rng.IntN(20); {
	case n < 9:
		w.pass(s, faults && w.rng.IntN(10) == 0)
	case n < 14:
		w.finishOperation(s, faults && w.rng.IntN(5) == 0)
	case n < 17:
		w.heartbeat(s)
	case n < 19 || !faults:
		w.now = w.now.Add(time.Duration(w.rng.IntN(8000)) * time.Millisecond)
	case s.machine != nil:
		w.meddle(s)
	}
}

func (w *world) meddle(s *site) {
	m := s.machine
	edit := func(change func()) {
		change()
		m.Generation++
	}
	switch w.rng.IntN(14) {
	case 0, 1:
		edit(func() { m.Spec.Kubernetes.Version = []string{"v1.33.4", "v1.34.3", brokenVersion}[w.rng.IntN(3)] })
	case 2:
		edit(func() { m.Spec.Kubernetes.MaxPods = w.rng.Int32N(3) })
	case 3:
		edit(func() {
			m.Spec.Kubernetes.NodeLabels = map[string]v1alpha3.LabelValue{fmt.Sprint("l", w.rng.IntN(3)): ""}
		})
	case 4:
		edit(func() { m.Spec.Operations.RebootCounter++ })
	case 5:
		edit(func() { m.Spec.Operations.RepaveCounter++ })
	case 6:
		edit(func() { m.Spec.Paused = !m.Spec.Paused && w.rng.IntN(3) == 0 })
	case 7:
		if w.rng.IntN(6) == 0 {
			edit(func() { m.DeletionTimestamp = new(metav1.NewTime(w.now)) })
		}
	case 8:
		s.sshDown = !s.sshDown && w.rng.IntN(2) == 0
	case 9:
		s.poweredOff = !s.poweredOff && w.rng.IntN(3) == 0
	case 10:
		s.node = nil
		w.pass(s, false)
	case 11:
		m.Status = v1alpha3.MachineStatus{} // a restore from backup
		fallthrough
	default:
		w.restartController()
	}
}

func TestThePromisesHoldThroughRandomEventsAndEveryMachineSettles(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed, 5, 1+int(seed%2))
			for range 2500 {
				w.step(true)
			}
			for _, s := range w.sites {
				s.sshDown, s.poweredOff = false, false
				if m := s.machine; m != nil {
					m.Spec.Paused, m.Spec.Kubernetes.Version, m.Spec.Kubernetes.MaxPods = false, "v1.34.2", 50
					m.Generation++
				}
			}
			for steps := 0; w.unsettled() != nil; steps++ {
				if w.step(false); steps > 20000 {
					t.Fatal(w.unsettled())
				}
			}
			w.checkQuiet()
		})
	}
}

func (w *world) unsettled() error {
	for i, s := range w.sites {
		m := s.machine
		if m == nil {
			if s.record != nil {
				return fmt.Errorf("Machine %d is gone, and its host is not clean", i)
			}
			continue
		}
		st := m.Status
		if st.Phase != v1alpha3.PhaseReady || st.ObservedGeneration != m.Generation || st.Failure != nil || st.RolledBack != nil || s.task != nil || m.DeletionTimestamp != nil ||
			st.SettingsVersion != st.ObservedSettingsVersion || st.Applied.Operations != m.Spec.Operations || s.node.Spec.Unschedulable || st.KubernetesVersion != "v1.34.2" {
			return fmt.Errorf("%s has not settled: %s: %s\n%+v\n%+v", m.Name, st.Phase, st.Message, st.Disruption, st.Conditions)
		}
	}
	return nil
}

// checkQuiet lets an hour pass, in which no status may change.
func (w *world) checkQuiet() {
	for _, s := range w.sites {
		w.pass(s, false)
		w.finishOperation(s, false)
		w.pass(s, false)
	}
	for range 12 {
		w.now = w.now.Add(5 * time.Minute)
		for _, s := range w.sites {
			if s.machine == nil {
				continue
			}
			before := s.machine.Status
			w.heartbeat(s)
			w.finishOperation(s, false)
			if w.pass(s, false); !equality.Semantic.DeepEqual(before, s.machine.Status) {
				w.Fatalf("a settled status changed:\n%+v\n%+v", before, s.machine.Status)
			}
		}
	}
}

func TestBackOffDoublesToItsLimitAndStartsHigherForARefusedLogin(t *testing.T) {
	for reason, want := range map[v1alpha3.Reason]string{
		v1alpha3.ReasonStepFailed:           "[1m0s 2m0s 4m0s 8m0s 10m0s 10m0s]",
		v1alpha3.ReasonAuthenticationFailed: "[3m0s 6m0s 10m0s 10m0s 10m0s 10m0s]",
		v1alpha3.ReasonUnreachable:          "[30s 30s 30s 30s 30s 30s]",
		v1alpha3.ReasonConnectionLost:       "[1s 2s 4s 8s 16s 30s]",
	} {
		w := newWorld(t, 0, 1, 1)
		s := w.sites[0]
		var waits []time.Duration
		for range 6 {
			w.pass(s, false)
			s.task.Done, s.task.Err = true, failure.Errorf(reason, "no")
			w.pass(s, false)
			next := s.machine.Status.NextAttemptTime.Time
			waits, w.now = append(waits, next.Sub(w.now)), next.Add(-time.Millisecond)
			w.restartController()
			if w.pass(s, false); s.task != nil {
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
	w := newWorld(t, 0, 1, 1)
	s := w.sites[0]
	s.node = &corev1.Node{}
	w.pass(s, false)
	s.task.Done, s.task.Err = true, failure.Errorf(v1alpha3.ReasonNodeNameTaken, "it runs on another host")
	w.pass(s, false)
	if w.pass(s, false); s.task != nil {
		t.Fatal("the back-off ended while the Node was only down")
	}
	s.node = nil
	if w.pass(s, false); s.task == nil || s.machine.Status.Phase == v1alpha3.PhaseFailed {
		t.Errorf("the Node is gone, and the Machine is still %s: %s", s.machine.Status.Phase, s.machine.Status.Message)
	}
}

func TestTheConfigSetsTheWaitsAfterAFailureAndForANodeThatIsNotReady(t *testing.T) {
	w := newWorld(t, 0, 2, 1)
	w.config.Requeue.Failed, w.config.Requeue.Joining = 7*time.Second, 11*time.Second

	failing := w.sites[0]
	w.pass(failing, false)
	failing.task.Done, failing.task.Err = true, failure.Errorf(v1alpha3.ReasonStepFailed, "no")
	w.pass(failing, false)
	if wait := failing.machine.Status.NextAttemptTime.Sub(w.now); wait != 7*time.Second {
		t.Errorf("a failed join is tried again after %s", wait)
	}

	joining := w.sites[1]
	w.pass(joining, false)
	w.finishOperation(joining, false)
	w.pass(joining, false)
	began := w.now
	for joining.task == nil && w.now.Sub(began) < time.Minute {
		w.now = w.now.Add(time.Second)
		w.pass(joining, false)
	}
	if wait := w.now.Sub(began); wait != 11*time.Second {
		t.Errorf("a host without a Node is looked at after %s", wait)
	}
}

func TestAPausedMachineIsNotContacted(t *testing.T) {
	w := newWorld(t, 0, 1, 1)
	s := w.sites[0]
	s.machine.Spec.Paused = true
	if w.pass(s, false); s.task != nil {
		t.Errorf("it was sent a %s", s.task.Note.operation)
	}
}
