package install

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func wantMissing(t *testing.T, want bool) {
	t.Helper()
	if got, err := Missing(t.Context(), server.Config); err != nil || got != want {
		t.Fatalf("Missing = %t, %v; want %t", got, err, want)
	}
}

func TestExternalMendsWhatIsMissingAndInstallsNoDeployment(t *testing.T) {
	installExternal(t)
	wantMissing(t, false)
	remove(t, &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-public", Name: "machina"}})
	wantMissing(t, true)
	installExternal(t)
	wantMissing(t, false)
	if exists(t, &appsv1.Deployment{ObjectMeta: inNamespace(deploymentName)}) {
		t.Error("there is a Deployment")
	}
}

func TestWithoutAnImageApplySaysHowToSupplyOne(t *testing.T) {
	progress := listener(func(line string) { t.Errorf("it went ahead: %s", line) })
	expect.Error(t, Apply(t.Context(), server.Config, Options{}, progress), "make image", "--image", "--external")
}

func TestAnUpgradeKeepsWhatIsNotGivenAndAChangedConfigRollsThePods(t *testing.T) {
	configOf := func(d *appsv1.Deployment) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: inNamespace(configMapOf(&d.Spec.Template.Spec))}
	}
	first := installReady(t, Options{Image: testImage, Config: []byte("joinTimeout: 7m")})
	if again := installReady(t, Options{}); again.Generation != first.Generation {
		t.Error("installing again rolled the pods")
	}
	upgraded := installReady(t, Options{Image: testImage + ".1"})
	if configOf(upgraded).Name != configOf(first).Name || controllerImage(&upgraded.Spec.Template.Spec) != testImage+".1" {
		t.Errorf("after a new image the pods are %+v", upgraded.Spec.Template.Spec)
	}

	create(t, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "revision", Labels: first.Labels},
		Spec:       appsv1.ReplicaSetSpec{Selector: first.Spec.Selector, Template: first.Spec.Template},
	})
	second := installReady(t, Options{Config: []byte("joinTimeout: 8m")})
	third := installReady(t, Options{Config: []byte("joinTimeout: 9m")})
	if third.Generation <= second.Generation || controllerImage(&third.Spec.Template.Spec) != testImage+".1" {
		t.Errorf("after a new config the pods are %+v", third.Spec.Template.Spec)
	}
	current := configOf(third)
	if !exists(t, current) || !exists(t, configOf(first)) || exists(t, configOf(second)) {
		t.Error("want the current config and that of an earlier revision, and no other")
	}
	expect.Contains(t, current.Data[configKey], "joinTimeout: 9m")
}

func TestAPathInTheConfigGetsAWarning(t *testing.T) {
	var said strings.Builder
	options := Options{Image: testImage, Config: []byte("artifacts: {mirror: /srv/mirror}")}
	expect.NoError(t, applyWith(t.Context(), t, options, becomeReady, func(line string) { said.WriteString(line) }))
	expect.Contains(t, said.String(), "artifacts.mirror is /srv/mirror, a path inside the pod", "The controller is ready")
}

func podFor(d *appsv1.Deployment, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: inNamespace(name), Spec: *d.Spec.Template.Spec.DeepCopy()}
	pod.Labels = d.Spec.Template.Labels
	return pod
}

func TestTheNamespaceAdmitsTheControllersPodAndNoLessRestrictedOne(t *testing.T) {
	deployment := installReady(t, Options{Image: testImage})
	create(t, podFor(deployment, "restricted"))
	lax := podFor(deployment, "lax")
	lax.Spec.SecurityContext = nil
	expect.Error(t, server.Client.Create(t.Context(), lax), `violates PodSecurity "restricted`)
}

func TestApplySaysWhyAPodDoesNotStart(t *testing.T) {
	waiting := func(reason, message string, last *corev1.ContainerStateTerminated) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			Name:                 "controller",
			State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
			LastTerminationState: corev1.ContainerState{Terminated: last},
		}}}
	}
	for name, c := range map[string]struct {
		status corev1.PodStatus
		want   string
	}{
		"the image is not there":    {waiting("ImagePullBackOff", "not found", nil), "pod new cannot pull its image (not found)"},
		"the image's name is wrong": {waiting("InvalidImageName", "bad name", nil), "pod new cannot use its image (bad name)"},
		"the controller exits": {
			waiting("CrashLoopBackOff", "back-off", &corev1.ContainerStateTerminated{ExitCode: 1, Message: "set cluster.dns\n"}),
			"pod new exited with code 1: set cluster.dns",
		},
		"there is no node": {
			corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "False", Message: "no nodes"}}},
			"pod new has no node to run on (no nodes)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			addPods := func(d *appsv1.Deployment) {
				earlier, current := podFor(d, "earlier"), podFor(d, "new")
				earlier.Spec.Containers[0].Image = "mistyped"
				create(t, earlier, current)
				earlier.Status, current.Status = waiting("InvalidImageName", "mended since", nil), c.status
				expect.NoError(t, server.Client.Status().Update(ctx, earlier))
				expect.NoError(t, server.Client.Status().Update(ctx, current))
			}
			err := applyWith(ctx, t, Options{Image: testImage}, addPods, func(line string) {
				if strings.HasPrefix(line, "Waiting") {
					giveUp()
				}
			})
			expect.Error(t, err, c.want)
		})
	}
}

func TestHelmsDeploymentIsLeftToHelm(t *testing.T) {
	deployment := installReady(t, Options{Image: testImage})
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, "meta.helm.sh/release-name", "fleet")
	expect.NoError(t, server.Client.Update(t.Context(), deployment))
	expect.Error(t, Apply(t.Context(), server.Config, Options{Image: testImage}, nil), "release fleet", "helm upgrade")
	expect.Error(t, Uninstall(t.Context(), server.Config, true, nil), "release fleet", "helm uninstall")
}

func TestEverySampleApplies(t *testing.T) {
	installExternal(t)
	admin, err := server.Env.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil)
	expect.NoError(t, err)
	kubectl, err := admin.Kubectl()
	expect.NoError(t, err)
	samples, err := filepath.Glob("../../config/samples/*")
	if err != nil || len(samples) == 0 {
		t.Fatalf("no samples (%v)", err)
	}
	for _, verb := range [][]string{{"apply", "--validate=strict", "--warnings-as-errors"}, {"delete"}} {
		args := append([]string{"--cache-dir", t.TempDir(), "-f", strings.Join(samples, ",")}, kubectl.Opts...)
		if out, err := output(t, kubectl.Path, append(verb, args...)...); err != nil {
			t.Errorf("%s: %v\n%s", verb[0], err, out)
		}
	}
}
