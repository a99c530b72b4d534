package reconcile

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
)

type event struct {
	kind string
	verdict
}

func (d *decision) tell(reason v1alpha3.Reason, message string) {
	d.events = append(d.events, event{corev1.EventTypeNormal, verdict{reason, excerpt.Head(message, excerpt.MaxEventNote)}})
}

func (d *decision) warn(reason v1alpha3.Reason, message string) {
	d.events = append(d.events, event{corev1.EventTypeWarning, verdict{reason, excerpt.Head(message, excerpt.MaxEventNote)}})
}

// announce adds an Event for each change of state that people would want to find later.
func (d *decision) announce(summary verdict) {
	s, was := d.status, d.before
	switch {
	case s.Disruption != nil && (was.Disruption == nil || was.Disruption.Kind != s.Disruption.Kind):
		d.tell(v1alpha3.Reason(s.Phase), "its turn has come: "+string(s.Disruption.Kind))
	case s.Phase == was.Phase:
		ready := meta.FindStatusCondition(was.Conditions, v1alpha3.ConditionReady)
		if summary.reason == v1alpha3.ReasonDrainBlocked && ready != nil && ready.Reason != string(summary.reason) {
			d.warn(summary.reason, summary.message)
		}
	case s.Phase == v1alpha3.PhaseDegraded:
		d.warn(summary.reason, summary.message)
	case s.Phase == v1alpha3.PhaseReady && was.Disruption == nil:
		d.tell(v1alpha3.Reason(s.Phase), "Node "+d.machine.NodeName()+" is Ready, with kubelet "+cmp.Or(s.KubernetesVersion, "unknown"))
	case s.Phase == v1alpha3.PhaseProvisioning:
		d.tell(v1alpha3.Reason(s.Phase), "joining "+d.machine.Spec.SSH.Host)
	}
}
