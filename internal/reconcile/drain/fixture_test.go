package drain_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/internal/reconcile/drain"
	"unbounded-kube.io/machina/test/apiserver"
)

var (
	server *apiserver.Server
	// controller has the shipped ClusterRole and nothing more.
	controller kubernetes.Interface
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	var err error
	if server, err = apiserver.Start(ctx); err != nil {
		log.Fatal(err)
	}
	if controller, err = asController(ctx); err == nil {
		m.Run()
	}
	if err := errors.Join(err, server.Stop()); err != nil {
		log.Fatal(err)
	}
}

func asController(ctx context.Context) (kubernetes.Interface, error) {
	file, err := os.Open("../../../config/rbac/role.yaml")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var role rbacv1.ClusterRole
	if err := yaml.NewYAMLToJSONDecoder(file).Decode(&role); err != nil {
		return nil, err
	}
	binding := rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "controller"}},
	}
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = "controller"
	kube, err := kubernetes.NewForConfig(config)
	if err := errors.Join(err, server.Client.Create(ctx, &role), server.Client.Create(ctx, &binding)); err != nil {
		return nil, err
	}
	return kube, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		return err == nil, nil
	})
}

// scene is a node and a namespace of one name, in which the test plays kubelet and the controller manager.
type scene struct {
	*testing.T
	name string
	node *corev1.Node
}

var scenes atomic.Int32

func newScene(t *testing.T) *scene {
	s := sceneIn(t, fmt.Sprint("scene", scenes.Add(1)))
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}})
	return s
}

func sceneIn(t *testing.T, namespace string) *scene {
	return &scene{T: t, name: namespace, node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: namespace}}}
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) create(object client.Object) {
	s.Helper()
	s.must(server.Client.Create(s.Context(), object))
}

func (s *scene) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.name, Name: name}
}

// pod runs a Ready pod, labelled app=<name>.
func (s *scene) pod(name string, changes ...func(*corev1.Pod)) {
	s.Helper()
	pod := &corev1.Pod{
		ObjectMeta: s.meta(name),
		Spec:       corev1.PodSpec{NodeName: s.name, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	pod.Labels = map[string]string{"app": name}
	for _, change := range changes {
		change(pod)
	}
	status := pod.Status
	s.create(pod)
	pod.Status.Phase, pod.Status.Conditions = status.Phase, status.Conditions
	s.must(server.Client.Status().Update(s.Context(), pod))
}

// budget covers one app. Until allow is called it is as new: the disruption controller has not seen it.
func (s *scene) budget(name, app string) *policyv1.PodDisruptionBudget {
	s.Helper()
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.meta(name), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)),
		Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
	}}
	s.create(budget)
	return budget
}

func (s *scene) allow(budget *policyv1.PodDisruptionBudget, disruptions int32) {
	s.Helper()
	s.must(server.Client.Get(s.Context(), client.ObjectKeyFromObject(budget), budget))
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, DisruptionsAllowed: disruptions, DesiredHealthy: 1, CurrentHealthy: 1 + disruptions,
	}
	s.must(server.Client.Status().Update(s.Context(), budget))
}

func (s *scene) pods(terminating bool) []corev1.Pod {
	s.Helper()
	var list corev1.PodList
	s.must(server.Client.List(s.Context(), &list, client.InNamespace(s.name)))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return (pod.DeletionTimestamp != nil) != terminating })
}

// endPods does what kubelet does for pods that were asked to leave.
func (s *scene) endPods() {
	s.Helper()
	for _, pod := range s.pods(true) {
		pod.Status.Phase = corev1.PodSucceeded
		s.must(server.Client.Status().Update(s.Context(), &pod))
		s.must(server.Client.Delete(s.Context(), &pod, client.GracePeriodSeconds(0)))
	}
}

func (s *scene) wantUntouched(want ...string) {
	s.Helper()
	var got []string
	for _, pod := range s.pods(false) {
		got = append(got, pod.Name)
	}
	if !slices.Equal(got, want) {
		s.Errorf("the pods left alone are %v, want %v", got, want)
	}
}

// wantPass runs a pass. In the wanted message, ns/ stands for the scene's namespace.
func (s *scene) wantPass(o drain.Options, want drain.Result) {
	s.Helper()
	got, err := drain.Pass(s.Context(), controller, s.node, o)
	s.must(err)
	if got.Message = strings.ReplaceAll(got.Message, s.name+"/", "ns/"); got != want {
		s.Errorf("got  %+v\nwant %+v", got, want)
	}
}
