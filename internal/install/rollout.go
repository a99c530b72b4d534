package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// A holdup is why the Deployment is not ready. The zero value means that it is.
type holdup struct {
	text string
	// final is set if waiting cannot help.
	final bool
}

// awaitRollout says what holds the Deployment up whenever that changes, and ends with it if time runs out.
func (s *session) awaitRollout(ctx context.Context) error {
	var last holdup
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		now, err := s.rollout(ctx)
		switch {
		case err != nil:
			return false, err
		case now.final:
			return false, errors.New(now.text)
		case now != last && now.text != "":
			s.say("Waiting for the controller: %s", now.text)
		}
		last = now
		return now.text == "", nil
	})
	// The client gives up shortly before a deadline, with an error of its own.
	if deadline, _ := ctx.Deadline(); err != nil && last.text != "" && (ctx.Err() != nil || time.Until(deadline) < time.Second) {
		return fmt.Errorf("the controller is installed but not ready: %s", last.text)
	} else if err != nil {
		return fmt.Errorf("the controller is installed but not ready: %w", err)
	}
	s.say("The controller is ready")
	return nil
}

func (s *session) rollout(ctx context.Context) (holdup, error) {
	deployment, err := s.installed(ctx)
	if deployment == nil {
		return holdup{}, cmp.Or(err, errors.New("its Deployment was deleted"))
	}
	if rolledOut(deployment) {
		return holdup{}, nil
	}
	pods, err := s.typed.CoreV1().Pods(v1alpha3.Namespace).List(ctx, metav1.ListOptions{LabelSelector: podSelector})
	if err != nil {
		return holdup{}, fmt.Errorf("list its pods: %w", err)
	}
	return whyNotReady(deployment, pods.Items), nil
}

func rolledOut(d *appsv1.Deployment) bool {
	want, status := *d.Spec.Replicas, d.Status
	return status.ObservedGeneration >= d.Generation &&
		status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
}

func whyNotReady(d *appsv1.Deployment, pods []corev1.Pod) holdup {
	if d.Status.ObservedGeneration < d.Generation {
		return holdup{text: "kube-controller-manager has not seen the Deployment yet"}
	}
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return holdup{text: "its pods cannot be created: " + c.Message}
		}
	}
	template := &d.Spec.Template.Spec
	for _, pod := range pods {
		// The fault of a pod that is being replaced may be the very one that this run mends.
		if pod.DeletionTimestamp != nil || configMapOf(&pod.Spec) != configMapOf(template) ||
			controllerImage(&pod.Spec) != controllerImage(template) {
			continue
		}
		if why := whyNotRunning(&pod); why.text != "" {
			why.text = "pod " + pod.Name + " " + why.text
			return why
		}
	}
	return holdup{text: fmt.Sprintf("%d of %d replicas are up to date and %d are available",
		d.Status.UpdatedReplicas, *d.Spec.Replicas, d.Status.AvailableReplicas)}
}

func whyNotRunning(pod *corev1.Pod) holdup {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return holdup{text: fmt.Sprintf("has no node to run on (%s); if the cluster has none yet, "+
				"add the first with `machina join`", c.Message)}
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.Ready {
			continue
		}
		waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
		switch exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); {
		case waiting.Reason == "InvalidImageName" || waiting.Reason == "ErrImageNeverPull":
			return holdup{text: fmt.Sprintf("cannot use its image (%s); pass another as --image", waiting.Message), final: true}
		case waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff":
			return holdup{text: fmt.Sprintf("cannot pull its image (%s); check the name, and that nodes can reach "+
				"and log in to the registry", waiting.Message)}
		case exit != nil:
			return holdup{text: fmt.Sprintf("exited with code %d: %s", exit.ExitCode,
				cmp.Or(strings.TrimSpace(exit.Message), exit.Reason))}
		case waiting.Message != "":
			return holdup{text: fmt.Sprintf("does not start: %s: %s", waiting.Reason, waiting.Message)}
		case c.State.Running != nil:
			return holdup{text: fmt.Sprintf("runs but is not ready; see `kubectl -n %s logs %s`", pod.Namespace, pod.Name)}
		default:
			return holdup{text: fmt.Sprintf("is being created; if that lasts, see `kubectl -n %s describe pod %s`",
				pod.Namespace, pod.Name)}
		}
	}
	return holdup{}
}
