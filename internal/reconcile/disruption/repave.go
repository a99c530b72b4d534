package disruption

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/fields"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/gate"
)

// repave acts on repaveCounter. It wipes the host, and keeps its place in the budget while that joins afresh.
type repave struct{ usual }

func (repave) wanted(e *engine) bool {
	applied := e.status.Applied
	return applied != nil && !e.Machine.IsLeaving() && (e.Machine.Spec.Operations.RepaveCounter > applied.Operations.RepaveCounter || applied.Unfinished == v1alpha3.HostReset)
}

func (repave) describe(e *engine) traits {
	t := e.traitsOf(v1alpha3.DisruptionRepave, v1alpha3.HarmWipe, "repave")
	t.applying, t.verifying, t.done, t.verifyLimit = "repaving", "repaving", "repaved", e.Config.ProvisioningTimeout+e.Config.JoinTimeout
	t.goal, t.Begun, t.Vacates, t.OfPool = e.RepaveGoal, e.unfinished() == v1alpha3.HostReset, true, e.followsPool()
	switch {
	case t.goal == nil:
		t.Obstacle = failure.NoticeOf(e.Problem)
	case t.Begun:
	case e.isTryingGoal():
		t.Obstacle = notice(v1alpha3.ReasonWaitingForChange, "a repave has no way back, so it waits until the update has shown that the settings work")
	default:
		t.Obstacle = failure.NoticeOf(cluster.CheckSkew(t.goal.Release.Kubernetes, e.ServerVersion))
		if e.status.Applied != nil {
			t.changes = append([]string{t.Summary}, t.goal.Changes(e.status)...)
			t.Summary = fields.Summary(t.changes)
		}
	}
	return t
}

// isTryingGoal reports whether an update to the present goal is under way on the host, and not stuck.
func (e *engine) isTryingGoal() bool {
	d := e.status.Disruption
	if d == nil || d.Harm == v1alpha3.HarmWipe || !e.Goal.Is(d.Settings, d.NodeIP) {
		return false
	}
	return d.Cause != "" && e.status.RolledBack == nil || d.Stage != v1alpha3.StageDraining && e.status.Failure == nil
}

func (repave) prepare(e *engine) provision.Operation {
	return provision.PrepareRepave{Goal: e.RepaveGoal, Counter: e.Machine.Spec.Operations.RepaveCounter, Adopt: e.Machine.Spec.Adopt}
}

func (repave) apply(e *engine) provision.Operation {
	if e.RepaveGoal == nil {
		return provision.Reset{} // the spec went in the middle of the wipe, which is past the hooks
	}
	return provision.Repave{Goal: e.RepaveGoal, Counter: e.Machine.Spec.Operations.RepaveCounter, Adopt: e.Machine.Spec.Adopt}
}

// applied leaves a Machine that has not joined, which joins like any other.
func (repave) applied(e *engine, r provision.Report) bool {
	if r.Record == nil {
		e.status.Applied, e.status.RolledBack, e.status.Verification, e.plan.Node, e.Node = nil, nil, nil, DeleteNode, nil
	}
	return r.Record == nil
}

func (repave) isBack(e *engine) bool { return e.status.Applied != nil }

func (k repave) judged(e *engine, v gate.Verdict) {
	if !e.Busy { // a join has a deadline of its own
		k.usual.judged(e, v)
	}
}

func (repave) assume(e *engine) {
	e.status.RolledBack, e.status.Applied = nil, e.RepaveGoal.AsApplied(e.Machine.Spec.Operations)
}
