package fleet_test

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
	"unbounded-kube.io/machina/test/rig"
)

func TestASecretThatIsPrunedOutlivesTheMachineThatNeedsIt(t *testing.T) {
	startController(t, "")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "pruned"}, Data: map[string][]byte{v1alpha3.SecretKeyPrivateKey: f.Key.PEM}}
	expect.NoError(t, f.Client.Create(t.Context(), secret))
	_, machines := add(t, "pruned", 1, func(m *v1alpha3.Machine) { m.Spec.SSH.PrivateKeyRef.Name = secret.Name })
	awaitSettled(t, machines...)
	expect.NoError(t, f.Client.Delete(t.Context(), secret))
	expect.NoError(t, f.Client.Delete(t.Context(), machines[0]))
	awaitGone(t, machines[0])
	awaitGone(t, secret)
}

// settledPool has members that have each started their test pod.
func settledPool(t *testing.T, name string, size int, change func(*v1alpha3.MachinePoolSpec)) (*v1alpha3.MachinePool, []*fleet.Host, []*v1alpha3.Machine) {
	labels := map[string]string{"pool": name}
	pool := &v1alpha3.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha3.MachinePoolSpec{Selector: metav1.LabelSelector{MatchLabels: labels}, Replicas: new(int32(size))}}
	hosts, machines := add(t, name, size, func(m *v1alpha3.Machine) { m.Labels, m.Spec.Kubernetes = labels, nil })
	change(&pool.Spec)
	expect.NoError(t, f.Client.Create(t.Context(), pool))
	awaitSettled(t, machines...)
	return pool, hosts, machines
}

func TestAProtectedPoolProtectsItsMembers(t *testing.T) {
	startController(t, "")
	pool, _, machines := settledPool(t, "guarded", 2, func(s *v1alpha3.MachinePoolSpec) { s.DeletionProtection = true })
	expect.Error(t, f.Client.Delete(t.Context(), machines[0]), "its MachinePool has spec.deletionProtection")
	patch(t, machines[0], `{"spec":{"deletionPolicy":"Orphan"}}`)
	expect.NoError(t, f.Client.Delete(t.Context(), machines[0]))

	patch(t, pool, `{"spec":{"deletionProtection":false}}`)
	expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error { return f.Client.Delete(ctx, machines[1]) }))
}

func TestLogsOfAnEarlierReleaseAreMovedToSecrets(t *testing.T) {
	label := map[string]string{v1alpha3.MachineLabel: "old"}
	log := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "machina-log-old", Labels: label}, Data: map[string]string{"log": "step", "failed": "hook"}}
	hook := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "the-users-own", Labels: label}}
	expect.NoError(t, errors.Join(f.Client.Create(t.Context(), log), f.Client.Create(t.Context(), hook)))
	startController(t, "")
	awaitGone(t, log)
	moved := &corev1.Secret{}
	expect.NoError(t, f.Client.Get(t.Context(), client.ObjectKeyFromObject(log), moved))
	if logs.Of(moved) != (logs.Log{Text: "step", Failed: "hook"}) {
		t.Errorf("the Secret has %+v", logs.Of(moved))
	}
	expect.NoError(t, f.Client.Delete(t.Context(), hook))
}
