package fleet_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/rig"
)

func withClosedWindow(m *v1alpha3.Machine) {
	m.Spec.Kubernetes.Maintenance.Windows = []v1alpha3.Window{{Start: time.Now().UTC().Add(6 * time.Hour).Format("15:04"), Duration: metav1.Duration{Duration: time.Hour}}}
}

func operationNamed(name string) *v1alpha3.MachineOperation {
	return &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	out, err := machina(t, args...)
	expect.NoError(t, err)
	return out
}

func TestARunThatSkipsAHostFailsAndIsRunAgainOnThatHostAlone(t *testing.T) {
	startController(t, "")
	_, machines := add(t, "skipped", 2)
	awaitSettled(t, machines...)
	succeeds(t, "service", "stop", "skipped-1", "--wait")
	_, err := machina(t, "run", "--all", "--reboot", "IfRequired", "--name", "first")
	expect.Error(t, err, "1 succeeded, 0 failed, 1 skipped", "out of service", "machina run --again first")
	expect.Contains(t, succeeds(t, "status"), "Wrong: 1 failed operation", "first")

	succeeds(t, "service", "start", "skipped-1", "--wait")
	expect.Contains(t, succeeds(t, "run", "--again", "first", "--name", "second", "--ttl", "1s"), "1/1")
	expect.Lacks(t, succeeds(t, "status"), "Wrong")
	_, err = machina(t, "run", "--again", "first")
	expect.Error(t, err, "run again already, as second")
	awaitGone(t, operationNamed("second"))
	expect.Lacks(t, succeeds(t, "status"), "Wrong")
	expect.NoError(t, f.Client.Get(t.Context(), client.ObjectKey{Name: "first"}, operationNamed("first")))
}

func TestWhatWaitsIsShownInItsOrderAndCanBeCanceled(t *testing.T) {
	startController(t, "")
	_, machines := add(t, "waiting", 1, withClosedWindow)
	m, config := machines[0], file(t, []byte(f.ConfigText))
	awaitSettled(t, m)
	expect.Contains(t, succeeds(t, "plan", "--config", config), "1 nothing")
	_, err := machina(t, "cancel", m.Name)
	expect.Error(t, err, "no reboot, repave or renewal is waiting")

	for _, name := range []string{"z", "a", "m"} {
		op := operationNamed(name)
		op.Spec = v1alpha3.MachineOperationSpec{Machines: []string{m.Name}, Reboot: v1alpha3.RebootAlways}
		expect.NoError(t, f.Client.Create(t.Context(), op))
	}
	succeeds(t, "repave", m.Name)
	await(t, "waiting for four", func(s v1alpha3.MachineStatus) bool { return len(s.Waiting) == 4 }, m)
	var order []string
	for _, w := range m.Status.Waiting {
		order = append(order, w.Summary)
	}
	expect.Contains(t, fmt.Sprint(order), "[repave operation z operation a operation m]")
	plan, err := machina(t, "plan", "--config", config)
	expect.Error(t, err, "exit code 1")
	expect.Contains(t, plan, "wipe", "operation z", "operation m")
	expect.Contains(t, succeeds(t, "status"), "WAITING", "(repave)", "waiting for operation z", "Unfinished")

	out, err := machina(t, "cancel", m.Name)
	expect.Error(t, err, "machina cancel --operation")
	expect.Contains(t, out, "repave canceled")
	for _, name := range []string{"z", "a", "m"} {
		succeeds(t, "cancel", "--operation", name)
	}
	expect.NoError(t, rig.Await(t.Context(), func(context.Context) error {
		report := succeeds(t, "status", m.Name)
		return expect.That(strings.Count(report, "canceled") == 4 && !strings.Contains(report, "Waiting:"), "%s", report)
	}))
	expect.Lacks(t, succeeds(t, "status"), "Wrong", "WAITING", "OPERATION")
}

func TestASelectorThatTheNodesWouldAnswerDifferentlyIsRefused(t *testing.T) {
	startController(t, "")
	_, machines := add(t, "racked", 2, withClosedWindow)
	awaitSettled(t, machines...)
	const label = `{"metadata":{"labels":{"rack":"r1"}}}`
	patch(t, machines[0], label)
	patch(t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "racked-1"}}, label)
	for _, args := range [][]string{{"run", "--selector", "rack=r1", "--", "true"}, {"reboot", "--selector", "rack!=r1"}} {
		_, err := machina(t, args...)
		expect.Error(t, err, "goes by the Machines' labels", "racked-1")
	}
	patch(t, machines[1], label)
	expect.Contains(t, succeeds(t, "reboot", "--selector", "rack=r1"), "racked-0", "racked-1")
}
