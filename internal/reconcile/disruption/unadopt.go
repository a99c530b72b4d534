package disruption

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
)

// unadopt hands a node back to the kubelet that it had, under the running pods. It is the update to that kubelet,
// and its rollback puts machina's back.
type unadopt struct{ update }

// isToBeHandedBack lets an adoption or an update that the host is in the middle of end first.
func (e *engine) isToBeHandedBack() bool {
	applied := e.status.Applied
	return e.Machine.Spec.Unadopt && applied != nil && (applied.IsForeign() || applied.Unfinished == "" && !applied.IsBeingAdopted())
}

func (unadopt) wanted(e *engine) bool {
	if e.status.Applied.IsForeign() {
		return e.unfinished() == v1alpha3.HostUpdate
	}
	return e.isToBeHandedBack()
}

func (unadopt) describe(e *engine) traits {
	t, applied := e.traitsOf(v1alpha3.DisruptionUnadopt, v1alpha3.HarmRestart, "return to the old kubelet"), e.status.Applied
	t.applying, t.verifying, t.done = "starting the old kubelet", "waiting for the node to be Ready with the old kubelet", "handed back to the old kubelet"
	t.Begun, t.marks.Settings = applied.IsForeign(), hostrecord.Foreign
	switch back := e.status.RolledBack; {
	case t.Begun:
	case !applied.IsAdopted():
		t.Obstacle = notice(v1alpha3.ReasonNotAdoptable, "machina installed this node, so it has no kubelet to go back to; remove spec.unadopt")
	case back != nil && back.Settings == hostrecord.Foreign:
		t.Obstacle = notice(v1alpha3.ReasonRolledBack, "the node did not work with the old kubelet, and has machina's again (remove spec.unadopt, or run machina retry): "+back.Message)
	case !e.health().Works() || e.status.Drained != nil:
		t.Obstacle = notice(v1alpha3.ReasonNodeNotReady, "it is handed back once it is Ready and in service, since machina could not otherwise tell whether that worked")
	}
	return t
}

func (unadopt) prepare(e *engine) provision.Operation {
	return provision.PrepareUnadopt{Repair: e.repair()}
}

func (unadopt) apply(e *engine) provision.Operation {
	if e.status.Applied.IsForeign() && e.isUpdateUnwanted() {
		e.beginRollBack("", false)
		return nil
	}
	return provision.Unadopt{}
}

func (unadopt) assume(e *engine) {
	applied := e.status.Applied
	applied.Settings, applied.Unfinished, applied.Adoption.Stage = hostrecord.Foreign, "", v1alpha3.AdoptionClaimed
}
