package reconcile

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// syncNode works out the Node's labels, taints and cordon, which need no visit to the host.
func (d *decision) syncNode() {
	if d.node == nil || d.deleteNode || d.node.UID == d.memory.deletedNode {
		return
	}
	node := d.node.DeepCopy()
	applied, disruption := d.status.Applied, d.status.Disruption
	if applied != nil && d.Goal != nil && !leaving(d.machine) {
		syncLabels(node, applied.NodeLabels, d.Goal.Labels)
		syncTaints(node, applied.Taints, d.Goal.Taints)
		applied.NodeLabels, applied.Taints = d.Goal.Labels, d.Goal.Taints
	}
	_, ours := node.Annotations[v1alpha3.CordonedAnnotation]
	newNode := is(disruption, v1alpha3.DisruptionRepave) && disruption.Stage == v1alpha3.StageVerifying
	switch cordon := disruption != nil && disruption.Kind != v1alpha3.DisruptionRestart && !newNode; {
	case cordon && !node.Spec.Unschedulable:
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha3.CordonedAnnotation, "true")
	case !cordon && ours && applied != nil:
		node.Spec.Unschedulable = false
		delete(node.Annotations, v1alpha3.CordonedAnnotation)
	}
	if !equality.Semantic.DeepEqual(node, d.node) {
		d.patchedNode = node
	}
}

func syncLabels(node *corev1.Node, had, want map[string]string) {
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	for key := range had {
		delete(node.Labels, key)
	}
	maps.Copy(node.Labels, want)
}

// syncTaints acts only on changes, so that a start-up taint stays off once its owner has removed it.
func syncTaints(node *corev1.Node, had, want []string) {
	remove := func(text string) {
		taint := v1alpha3.ParseTaint(text)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	}
	for _, text := range had {
		if !slices.Contains(want, text) {
			remove(text)
		}
	}
	for _, text := range want {
		if !slices.Contains(had, text) {
			remove(text)
			node.Spec.Taints = append(node.Spec.Taints, v1alpha3.ParseTaint(text))
		}
	}
}

// TrimNode is the cache's transform for Nodes. It keeps what decisions and drains read.
func TrimNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	info := node.Status.NodeInfo
	node.ManagedFields = nil
	node.Status = corev1.NodeStatus{
		Conditions:      []corev1.NodeCondition{readyCondition(node)},
		NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: info.KubeletVersion, BootID: info.BootID},
		VolumesAttached: node.Status.VolumesAttached, VolumesInUse: node.Status.VolumesInUse,
	}
	return node, nil
}
