package v1alpha3_test

import (
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func inPool(fields string) string { return manifest("MachinePool", "p", "selector: {}, "+fields) }

func TestPoolRules(t *testing.T) {
	for name, r := range map[string]rule{
		"a name fits a label value": {
			in: manifest("MachinePool", "%s", "selector: {}"), words: "at most 63 characters",
			good: []string{"gpu"}, bad: []string{strings.Repeat("a", 64)},
		},
		"a rollout has room to move": {
			in: inPool("strategy: {%s}"), words: "cannot both be zero",
			good: []string{"", "maxSurge: 0", "maxUnavailable: 0, maxSurge: 1", "maxUnavailable: 0%, maxSurge: 10%", "maxUnavailable: 1, maxSurge: 0"},
			bad:  []string{"maxUnavailable: 0", "maxUnavailable: 0, maxSurge: 0", "maxUnavailable: 0%, maxSurge: 0", "maxUnavailable: 0, maxSurge: 0%"},
		},
		"a budget is a count or a percentage": {
			in: inPool("strategy: {maxUnavailable: %s}"), words: "must be a count, or a percentage",
			good: []string{"3", "20000", "100%"}, bad: []string{"-1", "101%", "00%", `"3"`, "half", "4294967296"},
		},
		"remediation can act on at least one member": {
			in: inPool("remediation: {maxUnhealthy: %s}"), words: "must be a count of 1 or more",
			good: []string{"1", "40%"}, bad: []string{"0", "0%"},
		},
		"a template is checked like a Machine's kubernetes": {
			in: inPool("template: {%s}"), words: "spec.template",
			good: []string{"", "version: v1.34.3"}, bad: []string{"version: latest", "registerWithTaints: [gpu]", "nodeRef: {name: shared}"},
		},
		"labels are named by label names": {
			in: inPool("%s"), words: "must be a label name",
			good: []string{"spreadBy: rack", "copyLabels: [topology.kubernetes.io/zone]"},
			bad:  []string{"spreadBy: rack=1", "copyLabels: ['rack, zone']"},
		},
		"replicas are not negative": {
			in: inPool("replicas: %s"), words: "spec.replicas", good: []string{"0"}, bad: []string{"-1"},
		},
	} {
		t.Run(name, r.check)
	}
}

func TestAPoolScales(t *testing.T) {
	key := client.ObjectKeyFromObject(create(t, inPool("replicas: 3")))
	var pool v1alpha3.MachinePool
	expect.NoError(t, server.Client.Get(t.Context(), key, &pool))
	pool.Status = v1alpha3.MachinePoolStatus{Replicas: 2, Selector: "class=gpu"}
	expect.NoError(t, server.Client.Status().Update(t.Context(), &pool))

	var scale autoscalingv1.Scale
	expect.NoError(t, server.Client.SubResource("scale").Get(t.Context(), &pool, &scale))
	if scale.Spec.Replicas != 3 || scale.Status.Replicas != 2 || scale.Status.Selector != "class=gpu" {
		t.Errorf("got %+v", scale)
	}
	scale.Spec.Replicas = 0
	expect.NoError(t, server.Client.SubResource("scale").Update(t.Context(), &pool, client.WithSubResourceBody(&scale)))
	wantReplicas(t, key, 0)
}

func TestAPoolOfEveryMatchCanBeGivenASize(t *testing.T) {
	pool := create(t, inPool(""))
	asKubectlScale := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 5}}`))
	expect.NoError(t, server.Client.SubResource("scale").Patch(t.Context(), pool.DeepCopy(), asKubectlScale))
	wantReplicas(t, client.ObjectKeyFromObject(pool), 5)
}

func wantReplicas(t *testing.T, key client.ObjectKey, want int32) {
	t.Helper()
	var pool v1alpha3.MachinePool
	expect.NoError(t, server.Client.Get(t.Context(), key, &pool))
	if pool.Spec.Replicas == nil || *pool.Spec.Replicas != want {
		t.Errorf("got %+v, want %d replicas", pool.Spec, want)
	}
}
