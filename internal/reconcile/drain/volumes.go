package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const csiPrefix = "kubernetes.io/csi/"

// volumesToDetach lists the node's attached volumes that no pod on it uses. The pods that leave must be gone.
func volumesToDetach(ctx context.Context, kube kubernetes.Interface, node *corev1.Node) ([]string, error) {
	if len(node.Status.VolumesAttached) == 0 {
		return nil, nil
	}
	pods, err := kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String(),
	})
	if err != nil {
		return nil, err
	}
	var staying []corev1.UniqueVolumeName
	for i := range pods.Items {
		pod := &pods.Items[i]
		if finished(pod) {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			names, err := attachedAs(ctx, kube, node, pod, &volume)
			if err != nil {
				return nil, err
			}
			staying = append(staying, names...)
		}
	}
	var leaving []string
	for _, attached := range node.Status.VolumesAttached {
		if !slices.Contains(staying, attached.Name) {
			leaving = append(leaving, fmt.Sprintf("%.250s", strings.TrimPrefix(string(attached.Name), csiPrefix)))
		}
	}
	slices.Sort(leaving)
	return leaving, nil
}

// attachedAs returns the names under which the node may list a pod's volume. Only a CSI volume's can be worked out.
// For other disks it is any that kubelet reports in use, since to wait for one that stays would be to wait for ever.
func attachedAs(ctx context.Context, kube kubernetes.Interface, node *corev1.Node, pod *corev1.Pod, volume *corev1.Volume) ([]corev1.UniqueVolumeName, error) {
	var claimName string
	switch {
	case volume.PersistentVolumeClaim != nil:
		claimName = volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		claimName = pod.Name + "-" + volume.Name
	case volume.ISCSI != nil || volume.FC != nil:
		return node.Status.VolumesInUse, nil
	default:
		return nil, nil
	}
	claim, err := kube.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, claimName, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName == "" {
		return nil, client.IgnoreNotFound(err)
	}
	pv, err := kube.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	switch {
	case err != nil:
		return nil, client.IgnoreNotFound(err)
	case pv.Spec.CSI != nil:
		return []corev1.UniqueVolumeName{corev1.UniqueVolumeName(csiPrefix + pv.Spec.CSI.Driver + "^" + pv.Spec.CSI.VolumeHandle)}, nil
	case pv.Spec.Local != nil || pv.Spec.HostPath != nil || pv.Spec.NFS != nil:
		return nil, nil
	}
	return node.Status.VolumesInUse, nil
}
