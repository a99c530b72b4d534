package disruption

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

// taint drains a node before it gets a taint that evicts, since that would heed no disruption budget.
type taint struct{ usual }

// TaintsAtOnce are those that a Node may have without a drain: the goal's, or if any of those evicts, what it has.
func TaintsAtOnce(g *goal.Goal, applied *v1alpha3.Applied, node *corev1.Node) []string {
	if len(evicting(g, applied, node)) > 0 {
		return applied.Taints
	}
	return g.Taints
}

func evicting(g *goal.Goal, applied *v1alpha3.Applied, node *corev1.Node) []string {
	if g == nil || applied == nil || node == nil {
		return nil
	}
	return g.EvictingTaints(applied.Taints, func(taint string) bool { return nodes.HasTaint(node, taint) })
}

func (taint) wanted(e *engine) bool {
	return e.isAtRest() && len(evicting(e.Goal, e.status.Applied, e.Node)) > 0
}

func (taint) describe(e *engine) traits {
	t := e.traitsOf(v1alpha3.DisruptionTaint, v1alpha3.HarmEvict, "taint "+strings.Join(evicting(e.Goal, e.status.Applied, e.Node), ", "))
	t.OfPool, t.NeedsLiveNode, t.applying = e.followsPool(), true, "tainting the node"
	return t
}

func (taint) prepare(*engine) provision.Operation { return provision.Inspect{} }
func (taint) apply(*engine) provision.Operation   { return provision.Inspect{} }

func (taint) applied(e *engine, _ provision.Report) bool {
	e.plan.MayTaint = true
	return true
}

func (taint) assume(e *engine) { e.status.Applied.Taints = e.Goal.Taints }
