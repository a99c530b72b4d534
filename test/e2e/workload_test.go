package e2e

import (
	"context"
	"errors"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

func sleeper() corev1.PodSpec {
	return corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(1)), Containers: []corev1.Container{{Name: "wait", Image: lab.BusyboxImage}}}
}

// keepPodOn starts a pod that runs until it is evicted.
func keepPodOn(t *testing.T, m *machine, change ...func(*corev1.PodSpec)) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "stay-", Labels: map[string]string{"app": m.Name}}, Spec: sleeper()}
	pod.Spec.NodeName = m.NodeName()
	for _, do := range change {
		do(&pod.Spec)
	}
	create(t, pod)
	eventually(t, func(ctx context.Context) error {
		return errors.Join(refresh(ctx, pod), expect.That(podIsReady(pod), "the pod is %s", pod.Status.Phase))
	})
	return pod
}

func podIsReady(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

func stillRuns(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	container := pod.Status.ContainerStatuses[0].ContainerID
	expect.NoError(t, refresh(t.Context(), pod))
	if now := pod.Status.ContainerStatuses[0]; now.ContainerID != container || now.State.Running == nil || pod.DeletionTimestamp != nil {
		t.Fatalf("the pod was disturbed: %+v", now)
	}
}

func protect(t *testing.T, app string) *policyv1.PodDisruptionBudget {
	t.Helper()
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "keep-" + app},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}
	create(t, budget)
	return budget
}

// deploy spreads two pods over the nodes with a label, under a budget of one.
// The function that it returns gives the fewest that have been Ready since.
func deploy(t *testing.T, app string, nodes map[string]string) (fewestReady func() int) {
	t.Helper()
	labels := map[string]string{"app": app}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	d := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: selector, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: sleeper()}},
	}
	d.Spec.Template.Spec.NodeSelector = nodes
	d.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector}}
	create(t, d)
	protect(t, app)
	eventually(t, func(ctx context.Context) error {
		return errors.Join(refresh(ctx, d), expect.That(d.Status.ReadyReplicas == 2, "%d pods are Ready", d.Status.ReadyReplicas))
	})
	ready, fewest, seenBoth := map[string]bool{}, 2, false
	stop := follow(t, &corev1.PodList{}, func(pod *corev1.Pod, gone bool) {
		delete(ready, pod.Name)
		if !gone && podIsReady(pod) {
			ready[pod.Name] = true
		}
		if seenBoth = seenBoth || len(ready) == 2; seenBoth {
			fewest = min(fewest, len(ready))
		}
	}, client.InNamespace("default"), client.MatchingLabels(labels))
	return func() int {
		stop()
		return fewest
	}
}

// fromCache starts a watch from what the API server has at hand. Waiting for etcd's very latest can time out.
func fromCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

// follow sees every version of some objects, in order, until stop returns.
func follow[T client.Object](t *testing.T, list client.ObjectList, see func(o T, gone bool), options ...client.ListOption) (stop func()) {
	t.Helper()
	w, err := r.Client.Watch(t.Context(), list, append(options, fromCache())...)
	expect.NoError(t, err)
	var done sync.WaitGroup
	done.Go(func() {
		for event := range w.ResultChan() {
			if o, ok := event.Object.(T); ok {
				see(o, event.Type == watch.Deleted)
			}
		}
	})
	stop = func() {
		w.Stop()
		done.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// watchDisruptions returns a function that gives the most Machines that have held a grant at once, and who has.
func watchDisruptions(t *testing.T, labels map[string]string) func() (most int, touched map[string]bool) {
	t.Helper()
	now, touched, most := map[string]bool{}, map[string]bool{}, 0
	stop := follow(t, &v1alpha3.MachineList{}, func(m *machine, gone bool) {
		delete(now, m.Name)
		if !gone && m.Status.Disruption != nil {
			now[m.Name], touched[m.Name] = true, true
		}
		most = max(most, len(now))
	}, client.MatchingLabels(labels))
	return func() (int, map[string]bool) {
		stop()
		return most, touched
	}
}
