package reconcile

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/goals"
)

// plan is what to do about a Machine, beside storing its new status.
type plan struct {
	// start is the operation to run, with goal. cancel ends the one that is running.
	start  provision.Operation
	goal   *provision.Goal
	cancel bool

	// patchedNode is the Node as it should be, if it is not.
	patchedNode *corev1.Node
	deleteNode  bool
	revokeToken bool
	// pins and hold are for the Machine's metadata: hold adds the finalizer, and release removes it.
	pins          *v1alpha3.PinnedKeys
	hold, release bool

	// awaitsGrant and awaitsSlot keep the Machine's place with the admitter and with the runner.
	awaitsGrant, awaitsSlot bool
	// wakeAt is when to look again if no event comes first.
	wakeAt time.Time
	events []event
	// failed is the reason of a failure that is new in this pass.
	failed v1alpha3.Reason
}

// decision works out a plan and a status. It does no I/O.
type decision struct {
	facts
	goals.Declared
	plan
	status *v1alpha3.MachineStatus
	before v1alpha3.MachineStatus
	inputs inputs
	// held is why the host is not being moved to its goal, and doing what a disruption is busy with.
	held, doing verdict
	// wasReset says that a reset has just succeeded.
	wasReset bool
}

type verdict struct {
	reason  v1alpha3.Reason
	message string
}

func verdictOf(err error) verdict {
	return verdict{failure.ReasonOf(err, v1alpha3.ReasonStepFailed), err.Error()}
}

func decide(f facts) *decision {
	d := &decision{facts: f, status: &f.machine.Status, before: *f.machine.Status.DeepCopy()}
	d.absorb()
	d.Declared = goals.For(d.machine, d.pool, d.today)
	d.inputs = d.hashInputs()
	if d.status.NextAttemptTime == nil {
		d.status.Failure = nil // one that needs no attempt is found again below, if it still holds
	}

	switch {
	case d.deleting() && (d.machine.Spec.DeletionPolicy == v1alpha3.DeletionOrphan || d.uninstalling):
		d.orphan()
	case d.machine.Spec.Paused:
		d.cancel = d.running()
		d.held = verdict{v1alpha3.ReasonPaused, "paused; unset spec.paused to go on"}
	default:
		d.cancel = d.running() && d.task.Note.inputs.plain != d.inputs.plain
		d.advance()
		d.syncNode()
	}
	d.summarize()
	return d
}

func (d *decision) advance() {
	switch {
	case leaving(d.machine):
		d.leave()
	case d.status.Disruption != nil:
		d.disrupt()
	case d.status.Applied == nil:
		d.join()
	default:
		d.maintain()
	}
}

func (d *decision) running() bool { return d.task != nil && !d.task.Done }

// changingHost reports whether an operation is running that must end before another decision is taken.
func (d *decision) changingHost() bool { return d.running() && d.task.Note.operation != provision.Look }

// run starts an operation, unless one is running or the last has failed too recently.
func (d *decision) run(op provision.Operation, goal *provision.Goal) {
	switch {
	case d.running():
	case d.backingOff():
		d.wake(d.status.NextAttemptTime.Time)
	case d.queued && d.memory.queuedWith == d.inputs.plain:
		d.awaitsSlot = true
	default:
		d.start, d.goal = op, goal
	}
}

func (d *decision) backingOff() bool {
	f, next := d.status.Failure, d.status.NextAttemptTime
	return f != nil && next != nil && d.now.Before(next.Time) && (f.Inputs == d.inputs.plain || f.Inputs == d.inputs.withPins)
}

// lookEvery visits the host at an interval, and after a failure when the back-off ends.
func (d *decision) lookEvery(interval time.Duration, goal *provision.Goal) {
	due := d.memory.lookedAt.Add(interval + time.Duration(d.memory.jitter*float64(interval)/10))
	if d.status.NextAttemptTime != nil || !d.now.Before(due) {
		d.run(provision.Look, goal)
	} else {
		d.wake(due)
	}
}

func (d *decision) wake(at time.Time) {
	if d.wakeAt.IsZero() || at.Before(d.wakeAt) {
		d.wakeAt = at
	}
}

// expired reports whether a wait that began at since is over, and otherwise arranges to be woken when it is.
func (d *decision) expired(since metav1.Time, wait time.Duration) bool {
	// Times in status are cut to the second.
	deadline := since.Add(wait + time.Second)
	if d.now.Before(deadline) {
		d.wake(deadline)
		return false
	}
	return true
}

func (d *decision) stamp() metav1.Time { return metav1.NewTime(d.now.Truncate(time.Second)) }
