package disruption

import (
	"cmp"
	"fmt"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/gate"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

// reboot acts on rebootCounter, and on maintenance.reboot.
type reboot struct{ usual }

func (reboot) wanted(e *engine) bool {
	isUnfinished := e.unfinished() == v1alpha3.HostReboot && !e.Machine.IsLeaving()
	return isUnfinished || e.isAtRest() && (e.Node != nil && e.isRebootAskedFor() || e.isRebootDue())
}

func (reboot) describe(e *engine) traits {
	t := e.traitsOf(v1alpha3.DisruptionReboot, v1alpha3.HarmEvict, "reboot")
	t.applying, t.verifying, t.done = "asking the host to reboot", "waiting for a new boot and a Ready node", "rebooted"
	t.Begun, t.verifyLimit, t.marks.BootID = e.unfinished() == v1alpha3.HostReboot, e.rebootLimit(), cmp.Or(nodes.BootID(e.Node), "unknown")
	if !e.isRebootAskedFor() && e.isRebootDue() {
		t.Summary, t.OfPool = "reboot, as required by "+e.status.Host.RebootRequired.Cause, e.followsPool()
	}
	return t
}

func (e *engine) isRebootAskedFor() bool {
	return e.status.Applied != nil && e.Machine.Spec.Operations.RebootCounter > e.status.Applied.Operations.RebootCounter
}

// isRebootDue reports whether the host asks for a reboot that machina is to make unasked. A node that is down gets none.
func (e *engine) isRebootDue() bool {
	h := e.status.Host
	return e.spec().Maintenance.Reboot == v1alpha3.RebootIfRequired && e.health().Cause.IsWell() && h != nil && h.RebootRequired != nil && !h.RebootRequired.Persists
}

// rebootLimit is short for a host that has not even gone down.
func (e *engine) rebootLimit() time.Duration {
	if d := e.status.Disruption; d != nil && nodes.IsLive(e.Node) && nodes.BootID(e.Node) == d.BootID {
		return min(e.Config.JoinTimeout, e.Config.RebootTimeout)
	}
	return e.Config.RebootTimeout
}

func (e *engine) stillUp() string {
	return fmt.Sprintf("the host was asked to reboot, and is still up after %s; see what blocks its shutdown, with systemd-inhibit --list", e.rebootLimit())
}

func (reboot) prepare(e *engine) provision.Operation { return e.prepareReboot() }

func (e *engine) prepareReboot() provision.PrepareReboot {
	return provision.PrepareReboot{Repair: e.repair(), IgnorePreflight: e.spec().IgnorePreflight}
}

func (reboot) apply(e *engine) provision.Operation {
	return provision.Reboot{Counter: e.Machine.Spec.Operations.RebootCounter, IfRequired: e.isRebootDue()}
}

func (reboot) applied(e *engine, r provision.Report) bool {
	e.status.Disruption.BootID = r.Record.RebootFrom
	return true
}

func (reboot) isBack(e *engine) bool { return e.hasRebooted() }

// hasRebooted also drops what the host said before its reboot. If it still asks for one, the next inspection finds that.
func (e *engine) hasRebooted() bool {
	if e.Node == nil || nodes.BootID(e.Node) == e.status.Disruption.BootID {
		return false
	}
	if h := e.status.Host; h != nil && h.RebootRequired != nil && !h.RebootRequired.Persists {
		h.RebootRequired = nil
	}
	if e.unfinished() == v1alpha3.HostReboot {
		e.status.Applied.Unfinished = ""
	}
	return true
}

func (k reboot) judged(e *engine, v gate.Verdict) {
	if e.Node == nil {
		e.end("its Node was deleted")
		return
	}
	if v != gate.NotKnownYet && !e.hasRebooted() && nodes.IsLive(e.Node) {
		e.refuse(e.current(), notice(v1alpha3.ReasonTimedOut, e.stillUp()))
		e.plan.WasDrained = true
	}
	k.usual.judged(e, v)
}

func (reboot) assume(e *engine) {
	e.status.Applied.Operations.RebootCounter, e.status.Applied.Unfinished = e.Machine.Spec.Operations.RebootCounter, ""
	if e.status.Host != nil {
		e.status.Host.RebootRequired = nil
	}
}
