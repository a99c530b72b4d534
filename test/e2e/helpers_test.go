package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

type machine = v1alpha3.Machine

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	expect.NoError(t, rig.Await(t.Context(), check))
}

func newHost(t *testing.T) *lab.Host { return r.TestHost(t, lab.HostOptions{}) }

func on(t *testing.T, h *lab.Host, script string, args ...string) string {
	t.Helper()
	out, err := h.Run(t.Context(), script, args...)
	expect.NoError(t, err)
	return out
}

// services tells whether kubelet or containerd has been restarted.
func services(t *testing.T, h *lab.Host) (kubelet, containerd string) {
	t.Helper()
	return on(t, h, "systemctl show --value -p InvocationID kubelet"), on(t, h, "systemctl show --value -p InvocationID containerd")
}

func logins(t *testing.T, h *lab.Host) lab.Logins {
	t.Helper()
	n, err := h.Logins()
	expect.NoError(t, err)
	return n
}

func machineFor(h *lab.Host) *machine { return rig.Machine(h.Name, h.IP) }

// create makes an object that is gone when the test ends.
func create(t *testing.T, o client.Object) {
	t.Helper()
	expect.NoError(t, r.Client.Create(t.Context(), o))
	cleanUp(t, o)
}

func cleanUp(t *testing.T, o client.Object) {
	t.Cleanup(func() {
		ctx := context.Background()
		m, isMachine := o.(*machine)
		if isMachine && t.Failed() && r.Client.Get(ctx, client.ObjectKeyFromObject(m), m) == nil {
			m.Status.Conditions = nil
			status, _ := yaml.Marshal(m.Status)
			log, _ := r.Command(ctx, "machina", "logs", m.Name).CombinedOutput()
			t.Logf("Machine %s:\n%s\n%s\n%s", m.Name, status, log, controllerLog(t, `"name":"`+m.Name+`"`))
		}
		_, isPool := o.(*v1alpha3.MachinePool)
		if isMachine || isPool {
			expect.NoError(t, client.IgnoreNotFound(r.Client.Patch(ctx, o, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"deletionPolicy":"Orphan"}}`)))))
		}
		expect.NoError(t, client.IgnoreNotFound(r.Client.Delete(ctx, o)))
		if isMachine {
			expect.NoError(t, rig.Await(ctx, func(ctx context.Context) error { return isGone(ctx, m) }))
			expect.NoError(t, client.IgnoreNotFound(r.Client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.NodeName()}})))
		}
	})
}

func isGone(ctx context.Context, o client.Object) error {
	err := r.Client.Get(ctx, client.ObjectKeyFromObject(o), o)
	return expect.That(apierrors.IsNotFound(err), "%s still exists (%v)", o.GetName(), err)
}

func remove(t *testing.T, o client.Object) {
	t.Helper()
	expect.NoError(t, r.Client.Delete(t.Context(), o))
	eventually(t, func(ctx context.Context) error { return isGone(ctx, o) })
}

// refresh replaces an object with what is stored. Reading into it would keep fields that have gone.
func refresh[T any, P interface {
	*T
	client.Object
}](ctx context.Context, o P) error {
	fresh := P(new(T))
	err := r.Client.Get(ctx, client.ObjectKeyFromObject(o), fresh)
	if err == nil {
		*o = *fresh
	}
	return err
}

func edit[T any, P interface {
	*T
	client.Object
}](t *testing.T, o P, change func()) {
	t.Helper()
	expect.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := refresh(t.Context(), o); err != nil {
			return err
		}
		change()
		return r.Client.Update(t.Context(), o)
	}))
}

// await waits for a status that is about the present spec.
func await(t *testing.T, m *machine, what string, is func(v1alpha3.MachineStatus) bool) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		if err := refresh(ctx, m); err != nil {
			return err
		}
		return expect.That(m.Status.ObservedGeneration == m.Generation && is(m.Status), "%s is not %s but %s: %s", m.Name, what, m.Status.Phase, m.Status.Message)
	})
}

func awaitPhase(t *testing.T, m *machine, phase v1alpha3.Phase) {
	t.Helper()
	await(t, m, string(phase), func(s v1alpha3.MachineStatus) bool { return s.Phase == phase })
}

// awaitSettled gives up at once on a failure that would not be tried again within the test.
func awaitSettled(t *testing.T, m *machine) {
	t.Helper()
	before := m.Status.NextAttemptTime
	await(t, m, "Ready and up to date", func(s v1alpha3.MachineStatus) bool {
		if s.Phase == v1alpha3.PhaseFailed && s.NextAttemptTime != nil && !s.NextAttemptTime.Equal(before) && s.Failure.Reason != v1alpha3.ReasonClusterError {
			t.Fatalf("%s failed: %s", m.Name, s.Message)
		}
		return s.Phase == v1alpha3.PhaseReady && s.Failure == nil && !s.Verification.IsPending() && meta.IsStatusConditionTrue(s.Conditions, v1alpha3.ConditionUpToDate)
	})
}

// awaitReason returns the message of a condition with that reason.
func awaitReason(t *testing.T, m *machine, reason v1alpha3.Reason) (message string) {
	t.Helper()
	await(t, m, string(reason), func(s v1alpha3.MachineStatus) bool {
		for _, c := range s.Conditions {
			if c.Reason == string(reason) && s.Step == "" {
				message = c.Message
				return true
			}
		}
		return false
	})
	return message
}

// join makes a new host a Ready node.
func join(t *testing.T, change ...func(*machine)) (*lab.Host, *machine) {
	t.Helper()
	h := newHost(t)
	m := machineFor(h)
	for _, do := range change {
		do(m)
	}
	create(t, m)
	awaitSettled(t, m)
	return h, m
}

func nodeOf(t *testing.T, m *machine) *corev1.Node {
	t.Helper()
	node := &corev1.Node{}
	expect.NoError(t, r.Client.Get(t.Context(), client.ObjectKey{Name: m.NodeName()}, node))
	return node
}

func runsPods(t *testing.T, m *machine) {
	t.Helper()
	log, err := r.RunPod(t.Context(), m.NodeName(), "echo $((6 * 7))")
	expect.NoError(t, err)
	equal(t, "the pod's log", log, "42\n")
}

func secret(t *testing.T, data map[string]string) *corev1.Secret {
	t.Helper()
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, GenerateName: "test-"}, StringData: data}
	create(t, s)
	return s
}

func hook(t *testing.T, name string, when v1alpha3.HookPoint, script string) v1alpha3.Hook {
	t.Helper()
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, GenerateName: "hook-"}, Data: map[string]string{"run": script}}
	create(t, cm)
	return v1alpha3.Hook{Name: name, When: when, ConfigMapRef: v1alpha3.ConfigMapKeyRef{Name: cm.Name, Key: "run"}}
}

func events(ctx context.Context, name string) (string, error) {
	var list eventsv1.EventList
	err := r.Client.List(ctx, &list, client.MatchingFields{"regarding.name": name})
	var text strings.Builder
	for _, e := range list.Items {
		fmt.Fprintf(&text, "%s: %s\n", e.Reason, e.Note)
	}
	return text.String(), err
}

func awaitEvent(t *testing.T, name, pattern string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		text, err := events(ctx, name)
		return errors.Join(err, expect.That(regexp.MustCompile(pattern).MatchString(text), "no Event matches %q:\n%s", pattern, text))
	})
}

// run returns what a command printed on both streams, and fails the test if it fails.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := output(t, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// runFailing returns what a command printed, and fails the test if it succeeds.
func runFailing(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := output(t, program, args...)
	if err == nil {
		t.Fatalf("%s %s succeeded:\n%s", program, strings.Join(args, " "), out)
	}
	return string(out)
}

// snapshot lists a host's files, with the contents of those in /etc. It leaves out what any running system changes.
func snapshot(t *testing.T, h *lab.Host) string {
	t.Helper()
	return on(t, h, `find / -xdev \( -path /var/log -o -path /tmp -o -path /var/tmp -o -path /var/lib/systemd -o -path /var/lib/sudo \) -prune -o -printf '%p %y %m\n' | sort
		find /etc -type f -exec sha256sum {} + | sort -k2`)
}

func sameFiles(t *testing.T, before, after string) {
	t.Helper()
	count := map[string]int{}
	for line := range strings.SplitSeq(before, "\n") {
		count[line]--
	}
	for line := range strings.SplitSeq(after, "\n") {
		count[line]++
	}
	for line, n := range count {
		if n != 0 {
			t.Errorf("%+d %s", n, line)
		}
	}
}

// output ends a command that hangs, so that its test fails and the others still run.
func output(t *testing.T, program string, args ...string) ([]byte, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*lab.Patience)
	defer cancel()
	out, err := r.Command(ctx, program, args...).CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("%s %s did not end:\n%s", program, strings.Join(args, " "), out)
	}
	return out, err
}
