package disruption

import (
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/gate"
)

// secondThoughts is how long a pool's release waits for the other edits of the same kubectl apply, which may undo it.
const secondThoughts = 5 * time.Second

// remove hands the host back, for a Machine that is deleted or that its pool has released.
type remove struct{ usual }

func (remove) wanted(e *engine) bool { return e.Machine.IsLeaving() }

// describe lets a deletion and the replacement of a sick member pass the window, and not a scale-down.
func (remove) describe(e *engine) traits {
	t, membership := e.traitsOf(v1alpha3.DisruptionLeave, v1alpha3.HarmWipe, "reset"), e.status.Membership
	t.applying, t.Begun, t.Vacates, t.Surplus = "resetting the host", e.unfinished() == v1alpha3.HostReset, true, true
	t.OfPool = e.Machine.DeletionTimestamp == nil && e.Pool != nil && e.Pool.DeletionTimestamp == nil
	t.Urgent = !t.OfPool || membership.SetAside != nil
	if since := membership.LeavingSince; t.OfPool && since != nil && e.Now.Before(since.Add(secondThoughts)) {
		t.Obstacle = notice(v1alpha3.ReasonReleased, "released by MachinePool "+e.Pool.Name)
		e.plan.Wake(since.Add(secondThoughts))
	}
	if e.Machine.Spec.Unadopt && e.status.Applied.IsAdopted() && !t.Begun {
		t.Obstacle = notice(v1alpha3.ReasonWaitingForChange, "the host is not reset, because spec.unadopt is set")
	}
	return t
}

func (remove) prepare(e *engine) provision.Operation {
	return provision.PrepareReset{Hooks: e.spec().Hooks}
}

func (remove) apply(e *engine) provision.Operation { return provision.Reset{Hooks: e.spec().Hooks} }

func (k remove) applied(e *engine, r provision.Report) bool {
	if r.Record != nil {
		return false // the node has turned out to be another tool's still
	}
	k.assume(e)
	e.plan.Node, e.plan.Removed = DeleteNode, true
	return true
}

func (remove) isBack(*engine) bool { return false }

func (remove) judged(e *engine, _ gate.Verdict) { e.finish("") }

func (remove) assume(e *engine) {
	s := e.status
	s.Applied, s.RolledBack, s.Verification, s.Drained, s.OutOfServiceSince = nil, nil, nil, nil, nil
}
