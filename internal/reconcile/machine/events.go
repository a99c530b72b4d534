package machine

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/disruption"
)

func (d *decision) tell(reason v1alpha3.Reason, message string) {
	d.events = append(d.events, disruption.Event{Notice: notice{Reason: reason, Message: message}})
}

func (d *decision) warn(reason v1alpha3.Reason, message string) {
	d.events = append(d.events, disruption.Event{Notice: notice{Reason: reason, Message: message}, Warning: true})
}

// announce adds an Event for each change in the summary that people would want to find later.
func (d *decision) announce(summary notice) {
	s, was := d.status, d.before
	switch {
	case s.Disruption.Disturbs() && (was.Disruption == nil || was.Disruption.Kind != s.Disruption.Kind):
		d.tell(v1alpha3.Reason(s.Phase), "starting a change: "+string(s.Disruption.Kind))
	case s.Phase == was.Phase:
		ready := meta.FindStatusCondition(was.Conditions, v1alpha3.ConditionReady)
		if summary.Reason == v1alpha3.ReasonDrainBlocked && ready != nil && ready.Reason != string(summary.Reason) {
			d.warn(summary.Reason, summary.Message)
		}
	case s.Phase == v1alpha3.PhaseDegraded:
		d.warn(summary.Reason, summary.Message)
	case s.Phase == v1alpha3.PhaseReady && !was.Disruption.IsPlanned() && was.Phase != v1alpha3.PhaseUpdating:
		d.tell(v1alpha3.Reason(s.Phase), "Node "+d.machine.NodeName()+" is Ready, with kubelet "+cmp.Or(s.KubernetesVersion, "unknown"))
	case s.Phase == v1alpha3.PhaseProvisioning:
		d.tell(v1alpha3.Reason(s.Phase), "joining "+d.machine.Spec.SSH.Host)
	}
}
