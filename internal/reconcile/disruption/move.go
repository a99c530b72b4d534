package disruption

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/gate"
	"unbounded-kube.io/machina/internal/reconcile/health"
)

// move takes a node to the cluster's new address or CAs. It is an update that changes nothing else, and goes before any other.
type move struct{ update }

func (k move) describe(e *engine) traits {
	t := k.update.describe(e)
	t.Kind, t.Harm, t.Summary, t.done = v1alpha3.DisruptionMove, v1alpha3.HarmRestart, "move to the cluster's new address or CA", "moved to the cluster's new address or CA"
	t.applying, t.verifying = "switching to the cluster's new address or CA", "waiting for the node to be Ready with the cluster's new address or CA"
	t.changes = nil
	t.Rescue = e.health().State == health.Unreachable // the old address may have closed
	return t
}

// judged keeps a move after which no pod starts: it touches nothing that a pod starts with, and the way back may be closed.
func (k move) judged(e *engine, v gate.Verdict) {
	if k.isBack(e) && e.health().FailsPods() {
		e.enter(v1alpha3.StageCommitting)
	} else {
		k.update.judged(e, v)
	}
}
