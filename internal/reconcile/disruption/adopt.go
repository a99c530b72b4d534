package disruption

import (
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// adopt replaces another tool's kubelet with machina's, under the running pods. It is the update from that kubelet,
// and its rollback puts that one back.
type adopt struct{ update }

func (k adopt) wanted(e *engine) bool {
	return e.isAdoptionCanceled() && !e.status.Applied.IsForeign() || !e.Machine.IsLeaving() && k.update.wanted(e)
}

func (k adopt) describe(e *engine) traits {
	t := k.update.describe(e)
	t.Kind, t.Harm, t.Summary, t.done = v1alpha3.DisruptionAdopt, v1alpha3.HarmRestart, "adoption", strings.Replace(t.done, "updated", "adopted", 1)
	t.applying, t.verifying = "replacing kubelet", "waiting for the node to be Ready with machina's kubelet"
	switch t.changes = nil; {
	case !e.status.Applied.IsForeign():
	case !e.Machine.Spec.Adopt:
		t.Obstacle = notice(v1alpha3.ReasonGoalMissing, "the adoption was canceled; set spec.adopt again, or delete the Machine, which leaves the node as it is")
	case !e.health().Cause.IsWell():
		t.Obstacle = notice(v1alpha3.ReasonNodeNotReady, "the adoption waits until the node is Ready, since machina could not otherwise tell whether it worked")
	}
	return t
}

func (k adopt) commit(e *engine) {
	if e.isAdoptionCanceled() {
		e.beginRollBack("", false)
	} else {
		k.update.commit(e)
	}
}

// isAdoptionCanceled reports whether the Machine is to go while the node can still be given back as it was.
func (e *engine) isAdoptionCanceled() bool {
	return e.status.Applied.IsBeingAdopted() && e.Machine.IsLeaving()
}
