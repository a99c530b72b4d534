package fleet_test

import (
	"context"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
	"unbounded-kube.io/machina/test/rig"
)

func says(text string) func(v1alpha3.MachineStatus) bool {
	return func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, text) }
}

func nodeUID(t *testing.T, m *v1alpha3.Machine) types.UID {
	node := &corev1.Node{}
	expect.NoError(t, f.Client.Get(t.Context(), client.ObjectKey{Name: m.Name}, node))
	return node.UID
}

func TestAHostThatStoresAnotherRecordFailsAlone(t *testing.T) {
	startController(t, "maxUnavailable: 2")
	_, hostile := addWith(t, fleet.HostOptions{Tamper: func(r *hostrecord.Record) { r.Staged = nil }}, "hostile", 1)
	_, honest := add(t, "honest", 1)
	awaitSettled(t, hostile[0], honest[0])
	patch(t, hostile[0], `{"spec":{"kubernetes":{"maxPods":9}}}`)
	await(t, "refused", says("did not store machina's state"), hostile...)
	patch(t, honest[0], `{"spec":{"kubernetes":{"maxPods":9}}}`)
	awaitSettled(t, honest...)
}

func TestAStatusFromTheMiddleOfAFinishedRepaveWipesNothing(t *testing.T) {
	c := startController(t, "")
	_, machines := add(t, "restored", 1)
	m := machines[0]
	awaitSettled(t, m)
	old := *m.Status.DeepCopy()
	old.Phase, old.Disruption = v1alpha3.PhaseUpdating, &v1alpha3.Disruption{Kind: v1alpha3.DisruptionRepave, Stage: v1alpha3.StageApplying, Since: metav1.Now()}
	repaved := func(s v1alpha3.MachineStatus) bool {
		return s.Phase == v1alpha3.PhaseReady && s.Applied.Operations.RepaveCounter == 1
	}
	patch(t, m, `{"spec":{"operations":{"repaveCounter":1}}}`)
	await(t, "repaved", repaved, m)
	node := nodeUID(t, m)

	c.stop()
	await(t, "repaved", repaved, m)
	m.Status = old
	expect.NoError(t, f.Client.Status().Update(t.Context(), m))
	c = startController(t, "")
	await(t, "repaved", repaved, m)
	if writes := strings.Join(c.takeWrites(), "\n"); nodeUID(t, m) != node || strings.Contains(writes, "/nodes/") {
		t.Errorf("its Node was touched:\n%s", writes)
	}
}

func TestAReplacedMachineGetsItsPinAndFinalizerBack(t *testing.T) {
	startController(t, "")
	hosts, machines := add(t, "replaced", 1)
	m := machines[0]
	awaitSettled(t, m)
	hosts[0].Close()
	pins := m.Annotations[v1alpha3.HostKeysAnnotation]
	patch(t, m, `{"metadata":{"annotations":null,"finalizers":null}}`)
	await(t, "restored", func(v1alpha3.MachineStatus) bool {
		return pins != "" && m.Annotations[v1alpha3.HostKeysAnnotation] == pins && len(m.Finalizers) == 1
	}, m)
}

func TestAPolicyThatRefusesChangesToNodesIsNamedAndStatusGoesOn(t *testing.T) {
	startController(t, "requeue: {joining: 1s}")
	_, machines := add(t, "guarded", 1)
	m := machines[0]
	awaitSettled(t, m)
	name := metav1.ObjectMeta{Name: "hands-off"}
	rule := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Update}, Rule: admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	expect.NoError(t, f.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: rule}}},
		Validations:      []admissionv1.Validation{{Expression: "object.metadata.name != '" + m.Name + "'", Message: "leave it alone"}},
	}}))
	expect.NoError(t, f.Client.Create(t.Context(), binding))
	expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error {
		err := f.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}, mergePatch(`{"metadata":{"labels":{"a":"b"}}}`), client.DryRunAll)
		return expect.That(err != nil, "the policy is not in force yet")
	}))

	patch(t, m, `{"spec":{"kubernetes":{"nodeLabels":{"rack":"1"}}}}`)
	await(t, "refused", says("leave it alone"), m)
	heartbeat(t, m, corev1.ConditionUnknown)
	await(t, "Degraded", func(s v1alpha3.MachineStatus) bool { return s.Phase == v1alpha3.PhaseDegraded }, m)
	heartbeat(t, m, corev1.ConditionTrue)
	expect.NoError(t, f.Client.Delete(t.Context(), binding))
	awaitSettled(t, m)
}
