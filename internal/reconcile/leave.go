package reconcile

import (
	"fmt"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
)

// leave hands the host back, for a Machine that is deleted or that its pool has released.
func (d *decision) leave() {
	s := d.status
	switch {
	case d.wasReset:
		d.deleteNode = true
		d.tell(v1alpha3.ReasonReset, "the host was reset")
		d.letGo()
		return
	case !d.holdsHost() && !d.hold:
		// No change is made to a host without the finalizer, so there is nothing to undo.
		if d.cancel = d.running(); !d.cancel {
			d.letGo()
		}
		return
	case s.Disruption == nil && (s.Applied != nil || d.node != nil):
		if d.ask(v1alpha3.DisruptionLeave, nil); s.Disruption == nil {
			return
		}
	case s.Disruption != nil && s.Disruption.Kind != v1alpha3.DisruptionLeave:
		s.Disruption = &v1alpha3.Disruption{Kind: v1alpha3.DisruptionLeave, Stage: v1alpha3.StageDraining, Since: d.stamp()}
	}
	if s.Disruption == nil || d.drained() {
		d.doing.message = "resetting the host"
		d.run(provision.Reset, d.Goal)
	}
}

func (d *decision) orphan() {
	if d.cancel = d.running(); d.cancel {
		return
	}
	if d.holdsHost() {
		d.warn(v1alpha3.ReasonOrphaned, fmt.Sprintf("the host was not cleaned, and Node %s was left as it is; a Machine of this name takes both up again", d.machine.NodeName()))
	}
	d.letGo()
}

// letGo ends a deletion, or makes a pool's member a spare again.
func (d *decision) letGo() {
	d.release, d.hold, d.revokeToken = true, false, d.holdsHost()
	if d.deleting() {
		return
	}
	s := d.status
	s.Applied, s.Disruption, s.RolledBack, s.NodeRef = nil, nil, nil, nil
	s.Pool, s.Membership = "", v1alpha3.Membership{SetAside: s.Membership.SetAside}
	d.Spec, d.Goal, d.Problem, d.Fresh = nil, nil, nil, nil
	d.wake(d.now)
}
