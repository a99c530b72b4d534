package fleet_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
	"unbounded-kube.io/machina/test/rig"
)

func awaitPods(t *testing.T, want int) (pods corev1.PodList) {
	t.Helper()
	expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error {
		err := f.Client.List(ctx, &pods, client.HasLabels{v1alpha3.VerifyLabel})
		return errors.Join(err, expect.That(len(pods.Items) == want, "there are %d pods", len(pods.Items)))
	}))
	return pods
}

func TestJoinWaitsForTheVerdictAndPrintsIt(t *testing.T) {
	startController(t, "joinTimeout: 3s")
	h, err := f.AddHost(fleet.HostOptions{})
	expect.NoError(t, err)
	join := func(template string) (string, error) {
		return machina(t, "join", h.Addr(), "--name", "proven", "--ssh-key", file(t, f.Key.PEM), "--config", file(t, []byte(f.ConfigText)), "--template", file(t, []byte(template)))
	}
	_, err = join("verify: {image: " + fleet.UnpullableImage + "}")
	expect.Error(t, err, "ErrImagePull: not found")
	if out, _ := machina(t, "status"); !strings.Contains(out, "Degraded") || !strings.Contains(out, "False") {
		t.Errorf("status does not show it:\n%s", out)
	}
	if out, err := join("verify: {image: pause}"); err != nil || !strings.HasSuffix(strings.TrimSpace(out), "; verified") {
		t.Errorf("%v:\n%s", err, out)
	}
	awaitPods(t, 0)
}

func TestNoPodIsLeftByAControllerThatStopsOrDies(t *testing.T) {
	c := startController(t, "")
	_, machines := add(t, "swept", 1, func(m *v1alpha3.Machine) { m.Spec.Kubernetes.Verify.Image = fleet.UnpullableImage })
	pod := awaitPods(t, 1).Items[0]
	c.stop()
	awaitPods(t, 0)

	pod.ResourceVersion = ""
	expect.NoError(t, f.Client.Create(t.Context(), &pod)) // as one that was killed leaves it
	patch(t, machines[0], `{"spec":{"kubernetes":{"verify":{"skip":true}}}}`)
	startController(t, "")
	awaitPods(t, 0)
}

func TestAPodThatAdmissionRefusesIsNamedAndHoldsNothing(t *testing.T) {
	startController(t, "")
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "no-pods"}}
	expect.NoError(t, f.Client.Create(t.Context(), quota))
	t.Cleanup(func() { expect.NoError(t, f.Client.Delete(context.Background(), quota)) })
	expect.NoError(t, f.Client.Status().Patch(t.Context(), quota, mergePatch(`{"status":{"hard":{"pods":"0"},"used":{"pods":"0"}}}`)))

	_, machines := add(t, "refused", 1)
	m := machines[0]
	awaitSettled(t, m)
	patch(t, m, `{"spec":{"kubernetes":{"maxPods":9}}}`)
	awaitSettled(t, m)
	if c := meta.FindStatusCondition(m.Status.Conditions, v1alpha3.ConditionVerified); c.Status != metav1.ConditionUnknown || !strings.Contains(m.Status.Message, "no-pods") {
		t.Errorf("it has %+v", c)
	}
}
