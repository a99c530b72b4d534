package disruption

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
)

// remedy is what a pool asks to have tried on a member that stays unhealthy.
type remedy struct {
	usual
	action v1alpha3.RemedyAction
}

func (k remedy) wanted(e *engine) bool {
	asked := e.status.Membership.Remedy
	return asked != nil && !asked.Done && asked.Action == k.action && e.isAtRest() && e.Node != nil && e.health().IsBroken()
}

func (k remedy) describe(e *engine) traits {
	t := e.traitsOf(v1alpha3.DisruptionRemedyRestart, v1alpha3.HarmRestart, "restart of an unhealthy node")
	t.applying, t.verifying = "restarting containerd and kubelet", "restarted containerd and kubelet, because the node was unhealthy"
	if k.action == v1alpha3.RemedyReboot {
		t = e.traitsOf(v1alpha3.DisruptionRemedyReboot, v1alpha3.HarmEvict, "reboot of an unhealthy node")
		t.applying, t.verifying, t.verifyLimit = "asking the host to reboot", "rebooted, because the node was unhealthy", e.Config.RebootTimeout
	}
	if asked := e.status.Membership.Remedy; asked != nil && !asked.Done {
		t.verifyLimit = 0 // the pool has given this one up, and asks for the next
	}
	t.Rescue, t.OfPool = true, true
	return t
}

func (remedy) prepare(e *engine) provision.Operation {
	return provision.PrepareRemedy{Repair: e.repair()}
}

func (k remedy) apply(*engine) provision.Operation { return provision.Remedy{Action: k.action} }

func (remedy) applied(e *engine, _ provision.Report) bool {
	e.noteRemedyTried()
	return true
}

func (remedy) assume(e *engine) { e.noteRemedyTried() }

func (e *engine) noteRemedyTried() {
	if asked := e.status.Membership.Remedy; asked != nil && !asked.Done {
		asked.Done, asked.Since = true, e.stamp()
	}
}
