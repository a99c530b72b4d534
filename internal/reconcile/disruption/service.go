package disruption

import (
	"cmp"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
)

// stopService drains a node for spec.outOfService, and leaves it cordoned. It needs no login: the host may be dead.
type stopService struct{ usual }

func (stopService) wanted(e *engine) bool {
	isNode := e.status.Applied != nil || e.Node != nil
	return e.Machine.Spec.OutOfService != nil && e.status.OutOfServiceSince == nil && isNode && !e.Machine.IsLeaving()
}

func (stopService) describe(e *engine) traits {
	reason := cmp.Or(e.Machine.Spec.OutOfService, &v1alpha3.OutOfService{}).Reason
	t := e.traitsOf(v1alpha3.DisruptionStopService, v1alpha3.HarmEvict, strings.TrimSuffix("out of service: "+reason, ": "))
	t.applying, t.needsNoLogin, t.Urgent, t.Vacates = "taking the node out of service", true, true, true
	return t
}

func (stopService) prepare(*engine) provision.Operation { return nil }

func (k stopService) apply(e *engine) provision.Operation {
	k.assume(e)
	e.enter(v1alpha3.StageCommitting)
	return nil
}

func (stopService) assume(e *engine) { e.status.OutOfServiceSince = new(e.stamp()) }
