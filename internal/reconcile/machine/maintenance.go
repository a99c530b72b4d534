package machine

import (
	"slices"
	"strings"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

// followSettling ends the wait after a change. A node that goes down meanwhile starts it over.
func (d *decision) followSettling() {
	s := d.status
	switch {
	case s.SettlingSince == nil || s.Disruption.Disturbs() || s.Drained != nil && !d.machine.IsOutOfService():
	case d.spec().Maintenance.Settle == nil || s.Applied == nil || d.machine.IsOutOfService():
		s.SettlingSince = nil
	case !nodes.IsReady(d.node):
	case d.now.Before(d.settledAt()):
		d.wake(d.settledAt())
	default:
		s.SettlingSince = nil
	}
}

func (d *decision) settledAt() time.Time {
	since := slices.MaxFunc([]time.Time{d.status.SettlingSince.Time, nodes.ReadyCondition(d.node).LastTransitionTime.Time}, time.Time.Compare)
	return since.Add(d.Spec.Maintenance.Settle.Duration)
}

// settling is empty unless the node is.
func (d *decision) settling() string {
	if d.status.SettlingSince == nil || d.status.Disruption.Disturbs() || d.status.Drained != nil || !nodes.IsReady(d.node) {
		return ""
	}
	return "settling until " + d.settledAt().UTC().Format("15:04:05 MST")
}

// rebootRequired is empty unless the host needs one.
func (d *decision) rebootRequired() string {
	h := d.status.Host
	switch {
	case h == nil || h.RebootRequired == nil:
		return ""
	case h.RebootRequired.Persists:
		return "the host still asks for a reboot after its last one, so machina will not reboot it again automatically; see " + h.RebootRequired.Cause
	}
	return "the host needs a reboot, according to " + h.RebootRequired.Cause
}

// isLeftAlone reports whether the host is out of service, and has no node that is still to be drained.
func (d *decision) isLeftAlone() bool {
	s := d.status
	return d.machine.Spec.OutOfService != nil && s.Disruption == nil && !d.machine.IsLeaving() && (s.OutOfServiceSince != nil || s.Applied == nil && d.node == nil)
}

func (d *decision) outOfService() notice {
	return notice{Reason: v1alpha3.Reason(v1alpha3.PhaseOutOfService), Message: strings.TrimSuffix("out of service: "+d.machine.Spec.OutOfService.Reason, ": ")}
}

// addHistory is for what the engine has no part in.
func (d *decision) addHistory(message string, began time.Time) {
	change := v1alpha3.Change{Time: d.stamp(), Message: excerpt.Head(message, 800)}
	if !began.IsZero() {
		change.Seconds = int32(d.now.Sub(began).Seconds())
	}
	d.status.AddHistory(change)
}
