package disruption

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

// rejoin is for a host that has lost its Node or its certificate, and acts on renewCounter. It registers with the settings that it has.
type rejoin struct{ usual }

func (k rejoin) wanted(e *engine) bool {
	switch applied := e.status.Applied; {
	case applied == nil || applied.Unfinished != "" || e.Machine.DeletionTimestamp != nil:
		return false
	case !k.isLost(e):
		// A move goes first, since the new certificates may be of a CA that only it brings.
		return e.Machine.Spec.Operations.RenewCounter > applied.Operations.RenewCounter && e.isAtRest() && !e.OnlyJoins && e.Goal != nil && e.Move == nil
	case e.Node == nil && e.Machine.IsLeaving():
		return false
	}
	// If it has never registered, the settings may be why, and an update to others goes first.
	return e.Node != nil || e.OnlyJoins || !(update{}).wanted(e) || !e.ask(e.changeOf(update{})).answer.IsInLine()
}

func (rejoin) isLost(e *engine) bool {
	if e.Node == nil {
		return e.status.Applied != nil && e.status.Applied.Joining != v1alpha3.JoinRegistering
	}
	return e.Host.CertificateLost && !nodes.IsReady(e.Node)
}

func (k rejoin) describe(e *engine) traits {
	t := e.traitsOf(v1alpha3.DisruptionRejoin, v1alpha3.HarmRestart, "new certificates")
	if t.applying, t.Rescue = "registering again", k.isLost(e); failure.ReasonOf(e.Problem, "") == v1alpha3.ReasonGoalMissing {
		t.Obstacle = failure.NoticeOf(e.Problem) // nobody has asked for this host to be a node, so it gets no token
	}
	return t
}

func (rejoin) prepare(e *engine) provision.Operation {
	return provision.PrepareRejoin{Repair: e.repair(), Spec: e.spec()}
}

func (rejoin) apply(e *engine) provision.Operation {
	return provision.Rejoin{Token: e.spec().BootstrapTokenRef, Counter: e.Machine.Spec.Operations.RenewCounter}
}

func (rejoin) assume(e *engine) {
	e.status.Applied.Operations.RenewCounter = e.Machine.Spec.Operations.RenewCounter
}
