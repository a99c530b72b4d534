package lab

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What a node must be given to work in the lab, beside [RegistryMirrors] and the mirror's versions.
const (
	// SandboxImage stands in for pause.
	SandboxImage = BusyboxImage

	// KubeletConfig is JSON with fields of KubeletConfiguration. They keep kubelet calm on a disk
	// that is nearly full, and renew its lease well within the lab's short grace period.
	KubeletConfig = `{` + versionKubeletConfig +
		`"evictionHard":{"memory.available":"50Mi","nodefs.available":"100Mi","imagefs.available":"100Mi"},` +
		`"imageGCHighThresholdPercent":100,"nodeLeaseDurationSeconds":12}`
)

// RegistryMirrors returns the mirrors that a node's containerd needs, by registry.
func RegistryMirrors() map[string][]string {
	return map[string][]string{RegistryName: {"http://" + RegistryAddress}}
}

// RunPod runs a shell script in a busybox pod on a node, whatever its taints, and returns its log.
// It is an error if the script fails. The pod is deleted afterwards.
func (l *Lab) RunPod(ctx context.Context, node, script string, edits ...func(*corev1.PodSpec)) (string, error) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "run-"},
		Spec: corev1.PodSpec{
			NodeName:      node,
			RestartPolicy: corev1.RestartPolicyNever,
			Tolerations:   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers:    []corev1.Container{{Name: "run", Image: BusyboxImage, Command: []string{"sh", "-ec", script}}},
		},
	}
	for _, edit := range edits {
		edit(&pod.Spec)
	}
	pods := l.Cluster.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("create a pod on %s: %w", node, err)
	}
	// A pod that stays behind harms no later one.
	defer func() { _ = pods.Delete(context.WithoutCancel(ctx), pod.Name, *metav1.NewDeleteOptions(0)) }()

	var (
		log    []byte
		notYet error
	)
	err = await(ctx, "a pod on "+node, func(ctx context.Context) (bool, error) {
		current, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if pod = current; pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			notYet = fmt.Errorf("the pod is %s", pod.Status.Phase)
			return false, nil
		}
		// kubelet's serving certificate may still be on its way.
		result := pods.GetLogs(pod.Name, &corev1.PodLogOptions{}).Do(ctx)
		log, _ = result.Raw() // Error has the server's own words
		notYet = result.Error()
		return notYet == nil, nil
	})
	if err != nil {
		return "", errors.Join(err, notYet, l.podWarnings(context.WithoutCancel(ctx), pod.Name))
	}
	if pod.Status.Phase == corev1.PodFailed {
		return string(log), errors.Join(fmt.Errorf("the pod on %s failed: %s", node, lastLines(string(log))), l.podWarnings(ctx, pod.Name))
	}
	return string(log), nil
}

func (l *Lab) podWarnings(ctx context.Context, pod string) error {
	warnings := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + pod}
	events, err := l.Cluster.Client.CoreV1().Events(metav1.NamespaceDefault).List(ctx, warnings)
	if err != nil {
		return err
	}
	for _, event := range events.Items {
		err = errors.Join(err, errors.New(event.Message))
	}
	return err
}
