package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
	"unbounded-kube.io/machina/test/rig"
)

func heartbeat(t *testing.T, m *v1alpha3.Machine, ready corev1.ConditionStatus) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}
	text := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","status":%q,"lastHeartbeatTime":%q}]}}`, ready, metav1.Now().AddDate(0, 0, 1).UTC().Format("2006-01-02T15:04:05Z"))
	expect.NoError(t, f.Client.Status().Patch(t.Context(), node, mergePatch(text)))
}

func TestASettledFleetCausesNoWritesAndAnotherJoinTouchesNoOtherHost(t *testing.T) {
	c := startController(t, "requeue: {ready: 1000h}")
	hosts, machines := add(t, "settled", 100)
	awaitSettled(t, machines...)
	_, first := add(t, "first", 1)
	awaitSettled(t, first...)
	before := logins(hosts...)
	if before != len(hosts) {
		t.Errorf("%d logins for %d joins", before, len(hosts))
	}

	c.stop()
	c = startController(t, "requeue: {ready: 8000h}")
	for _, m := range machines {
		heartbeat(t, m, corev1.ConditionTrue)
	}
	// It is queued behind the heartbeats, so they have been dealt with once it has joined.
	_, last := add(t, "last", 1)
	awaitSettled(t, last...)
	for _, write := range c.takeWrites() {
		if strings.Contains(write, "settled") {
			t.Errorf("a settled Machine caused %s", write)
		}
	}
	if after := logins(hosts...); after != before {
		t.Errorf("%d connections to settled hosts", after-before)
	}
}

func TestLooksAtASettledHostWriteNothing(t *testing.T) {
	c := startController(t, "requeue: {ready: 20ms}")
	hosts, machines := add(t, "watched", 1)
	awaitSettled(t, machines...)
	looks := func(n int) {
		n += logins(hosts...)
		expect.NoError(t, rig.Await(t.Context(), func(context.Context) error { return expect.That(logins(hosts...) >= n, "too few looks") }))
	}
	looks(10)
	c.takeWrites()
	looks(10)
	if writes := c.takeWrites(); writes != nil {
		t.Error(writes)
	}
}

func TestJoinsBeyondTheLimitQueueAndAllFinish(t *testing.T) {
	startController(t, "maxConcurrentProvisions: 2")
	f.TakeMostInstalling()
	hosts, machines := addWith(t, fleet.HostOptions{Install: 200 * time.Millisecond}, "queued", 20)
	awaitSettled(t, machines...)
	if most := f.TakeMostInstalling(); most != 2 || logins(hosts...) > 2*len(hosts) {
		t.Errorf("%d were provisioning at once, over %d logins", most, logins(hosts...))
	}
}

// mostAtOnce follows every status, and returns a function that gives the most Machines that were like that at once.
func mostAtOnce(t *testing.T, is func(v1alpha3.MachineStatus) bool) (stop func() int) {
	w, err := f.Watcher.Watch(t.Context(), &v1alpha3.MachineList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	expect.NoError(t, err)
	result := make(chan int, 1)
	go func() {
		now, most := map[string]bool{}, 0
		for event := range w.ResultChan() {
			if m, ok := event.Object.(*v1alpha3.Machine); ok {
				if delete(now, m.Name); event.Type != watch.Deleted && is(m.Status) {
					now[m.Name] = true
				}
				most = max(most, len(now))
			}
		}
		result <- most
	}()
	return func() int {
		w.Stop()
		return <-result
	}
}

func TestEditingAHundredMachinesKeepsTheBudgetThroughARestart(t *testing.T) {
	const config = "maxUnavailable: 5%"
	c := startController(t, config)
	_, machines := add(t, "edited", 100)
	awaitSettled(t, machines...)
	stop := mostAtOnce(t, func(s v1alpha3.MachineStatus) bool { return s.Disruption != nil || s.Phase == v1alpha3.PhaseDegraded })
	down := machines[0]
	heartbeat(t, down, corev1.ConditionFalse)
	await(t, "Degraded", func(s v1alpha3.MachineStatus) bool { return s.Phase == v1alpha3.PhaseDegraded }, down)
	for _, m := range machines[1:] {
		patch(t, m, `{"spec":{"kubernetes":{"version":"v1.33.4"}}}`)
	}
	awaitSettled(t, machines[1:20]...)
	c.stop()
	startController(t, config)
	awaitSettled(t, machines[1:]...)
	if most := stop(); most != 5 {
		t.Errorf("%d were out at once, with a budget of 5", most)
	}
}

func TestANodeThatIsDownIsNamedByWhoeverWaitsAndWaitsForNoneThatIsHealthy(t *testing.T) {
	startController(t, "maxUnavailable: 1")
	_, machines := add(t, "pair", 2)
	awaitSettled(t, machines...)
	down, waiting := machines[0], machines[1]
	heartbeat(t, down, corev1.ConditionFalse)
	await(t, "Degraded", func(s v1alpha3.MachineStatus) bool { return s.Phase == v1alpha3.PhaseDegraded }, down)
	expect.NoError(t, f.Client.Delete(t.Context(), waiting))
	await(t, "waiting", func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, "pair-0 is down") }, waiting)
	expect.NoError(t, f.Client.Delete(t.Context(), down))
	awaitGone(t, down)
	awaitGone(t, waiting)
}

func TestAKubeletThatNeverRegistersTimesOut(t *testing.T) {
	c := startController(t, "")
	_, machines := add(t, "shy", 1, func(m *v1alpha3.Machine) { m.Spec.Kubernetes.Verify.Skip = true }) // no pod starts in 1 ms
	awaitSettled(t, machines...)
	c.stop()
	m := machines[0]
	expect.NoError(t, f.Client.Delete(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}))
	m.Status.Phase = v1alpha3.PhaseJoining
	meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: v1alpha3.ConditionNodeReady, Status: metav1.ConditionFalse, Reason: string(v1alpha3.ReasonNotJoined)})
	expect.NoError(t, f.Client.Status().Update(t.Context(), m))

	startController(t, "joinTimeout: 1ms")
	await(t, "timed out", func(s v1alpha3.MachineStatus) bool {
		return s.Phase == v1alpha3.PhaseFailed && s.Failure.Reason == v1alpha3.ReasonJoinTimedOut
	}, m)
	patch(t, m, `{"metadata":{"annotations":{"unbounded-kube.io/retry":"1"}}}`)
	awaitSettled(t, m)
}

func asSpare(m *v1alpha3.Machine) {
	m.Spec.Kubernetes, m.Labels = nil, map[string]string{"class": "any"}
}

func newPool(t *testing.T, name string, replicas int32) *v1alpha3.MachinePool {
	pool := &v1alpha3.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha3.MachinePoolSpec{
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{"class": "any"}}, Replicas: &replicas,
	}}
	expect.NoError(t, f.Client.Create(t.Context(), pool))
	return pool
}

func awaitPool(t *testing.T, pool *v1alpha3.MachinePool, ready int32, message string) {
	t.Helper()
	expect.NoError(t, rig.Await(t.Context(), func(ctx context.Context) error {
		pool.Status = v1alpha3.MachinePoolStatus{}
		if err := f.Client.Get(ctx, client.ObjectKeyFromObject(pool), pool); err != nil {
			return err
		}
		s := pool.Status
		said := strings.Contains(s.Message, message) && (message != "" || s.Message == "")
		return expect.That(s.ObservedGeneration == pool.Generation && s.ReadyReplicas == ready && said, "%s has %d Ready: %s", pool.Name, s.ReadyReplicas, s.Message)
	}))
}

func TestTwoPoolsNeverShareAMachine(t *testing.T) {
	startController(t, "")
	a, b := newPool(t, "a", 10), newPool(t, "b", 10)
	add(t, "shared", 20, asSpare)
	awaitPool(t, a, 10, "")
	awaitPool(t, b, 10, "")
	if ids := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Status.ProviderIDList, b.Status.ProviderIDList)))); len(ids) != 20 {
		t.Errorf("the pools hold %v", ids)
	}
	patch(t, b, `{"spec":{"replicas":13}}`)
	awaitPool(t, b, 10, "3 of 13 members are missing")
	expect.NoError(t, f.Client.Delete(t.Context(), a))
	awaitPool(t, b, 13, "")
}

func TestAMemberThatCannotJoinIsSetAsideForAnotherSpare(t *testing.T) {
	startController(t, "")
	expect.NoError(t, f.Client.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "try-0"}}))
	_, machines := add(t, "try", 2, asSpare)
	await(t, "Available", func(s v1alpha3.MachineStatus) bool { return s.Phase == v1alpha3.PhaseAvailable }, machines...)
	awaitPool(t, newPool(t, "picky", 1), 1, "")
	await(t, "set aside", func(s v1alpha3.MachineStatus) bool {
		return s.Pool == "" && strings.Contains(s.Message, "set aside") && strings.Contains(s.Message, "Node try-0 exists")
	}, machines[0])
}

func TestAPoolHoldsWhatIsPausedUnlabelledOrOrphaned(t *testing.T) {
	startController(t, "")
	hosts, machines := add(t, "held", 2, asSpare)
	pool := newPool(t, "steady", 2)
	awaitPool(t, pool, 2, "")
	before := logins(hosts...)
	says := func(text string) func(v1alpha3.MachineStatus) bool {
		return func(s v1alpha3.MachineStatus) bool {
			return s.Phase == v1alpha3.PhaseReady && strings.Contains(s.Message, text)
		}
	}

	patch(t, pool, `{"spec":{"paused":true,"replicas":1,"template":{"version":"v1.33.1"}}}`)
	await(t, "held", says("paused"), machines...)
	patch(t, pool, `{"spec":{"paused":false,"replicas":2,"strategy":{"maxSurge":1}}}`)
	awaitPool(t, pool, 2, "needs a spare for maxSurge")
	patch(t, machines[0], `{"metadata":{"labels":null}}`)
	await(t, "held", says("no longer match"), machines[0])
	patch(t, pool, `{"spec":{"deletionPolicy":"Orphan"}}`)
	expect.NoError(t, f.Client.Delete(t.Context(), pool))
	await(t, "held", says("is gone"), machines...)
	if after := logins(hosts...); after != before {
		t.Errorf("%d connections to hosts that were to be left alone", after-before)
	}

	patch(t, machines[0], `{"metadata":{"labels":{"class":"any"}}}`)
	awaitPool(t, newPool(t, "steady", 2), 2, "")
}

// It deletes a CRD, so it has an API server of its own.
func TestDeletingTheCRDOrphansEveryMachine(t *testing.T) {
	shared := f
	own, err := fleet.Start(t.Context(), 1024)
	expect.NoError(t, err)
	f = own
	t.Cleanup(func() {
		f = shared
		expect.NoError(t, own.Stop())
	})
	c := runController(t, "")
	defer c.stop()
	hosts, machines := add(t, "kept", 2)
	awaitSettled(t, machines...)
	before := logins(hosts...)

	crd := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "machines.unbounded-kube.io"}}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	expect.NoError(t, f.Client.Delete(t.Context(), crd))
	awaitGone(t, crd)
	var nodes corev1.NodeList
	expect.NoError(t, f.Client.List(t.Context(), &nodes))
	if len(nodes.Items) != 2 || nodes.Items[0].Spec.Unschedulable || logins(hosts...) != before {
		t.Errorf("%d Nodes are left, after %d more logins", len(nodes.Items), logins(hosts...)-before)
	}
}
