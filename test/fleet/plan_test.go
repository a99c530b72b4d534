package fleet_test

import (
	"encoding/base64"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func TestAPlanSeesAFieldLeaveAFileThatIsAppliedOnTheServersSide(t *testing.T) {
	startController(t, "")
	_, machines := add(t, "planned", 1)
	m := machines[0]
	manifest := func(kubernetes string) string {
		return "apiVersion: unbounded-kube.io/v1alpha3\nkind: Machine\nmetadata: {name: " + m.Name + "}\nspec:\n  kubernetes: {verify: {skip: true}, " + kubernetes + "}\n"
	}
	expect.NoError(t, f.Client.Patch(t.Context(), m, client.RawPatch(types.ApplyPatchType, []byte(manifest("maxPods: 50"))), client.FieldOwner("kustomize-controller")))
	awaitSettled(t, m)
	config := file(t, []byte(f.ConfigText))

	for _, c := range []struct{ name, text, says, fails string }{
		{"the same file", manifest("maxPods: 50"), "change none", ""},
		{"as Windows saves it", "\ufeff---\r\n" + strings.ReplaceAll(manifest("maxPods: 50"), "\n", "\r\n") + "\r\n---\r\n", "change none", ""},
		{"without the field", manifest(""), "1 restart", "exit code 1"},
		{"with a misspelt field", manifest("maxPod: 50"), "", "maxPod"},
		{"twice", manifest("") + "---\n" + manifest(""), "", "and again"},
	} {
		out, err := machina(t, "plan", "-f", file(t, []byte(c.text)), "--config", config)
		if !strings.Contains(out, c.says) || (err == nil) != (c.fails == "") || err != nil && !strings.Contains(err.Error(), c.fails) {
			t.Errorf("%s: got %v and\n%s", c.name, err, out)
		}
	}
	stored := &v1alpha3.Machine{}
	if expect.NoError(t, f.Client.Get(t.Context(), client.ObjectKeyFromObject(m), stored)); stored.Generation != m.Generation {
		t.Error("the plan changed the Machine")
	}
}

func TestAMistakeInAFileIsToldInOneLineWithNoValueOfASecret(t *testing.T) {
	startController(t, "")
	_, machines := add(t, "mistaken", 1)
	awaitSettled(t, machines...)
	live := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "site"}, StringData: map[string]string{"token": "the-live-value"}}
	expect.NoError(t, f.Client.Create(t.Context(), live))
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: site, namespace: unbounded-kube}\n"
	for text, want := range map[string]string{
		secret + "stringData: {pin: 80417}":        "stringData has a value of the wrong type",
		secret + "data: {token: not-base64-80417}": "site",
		secret + "stringDatta: {token: a80417}":    "stringDatta",
		"apiVersion: unbounded-kube.io/v1alpha3\nkind: Machine\nmetadata: {name: mistaken-0}\nspec: {kubernetes: {maxPods: many}}": "maxPods",
	} {
		out, err := machina(t, "plan", "-f", file(t, []byte(text)), "--config", file(t, []byte(f.ConfigText)))
		expect.Error(t, err, want)
		expect.Lacks(t, out+err.Error(), "the-live-value", base64.StdEncoding.EncodeToString([]byte("the-live-value")), "80417", "\n")
		if len(err.Error()) > 500 {
			t.Errorf("the error has %d bytes", len(err.Error()))
		}
	}
}

func TestStatusAndPlanSayFirstThatADeadHostHoldsARollout(t *testing.T) {
	startController(t, "")
	pool, hosts, machines := settledPool(t, "stalled", 3, func(*v1alpha3.MachinePoolSpec) {})
	hosts[0].Close()
	dead := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machines[0].Name}}
	expect.NoError(t, f.Client.Status().Patch(t.Context(), dead, mergePatch(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)))
	await(t, "down", func(s v1alpha3.MachineStatus) bool { return s.Phase == v1alpha3.PhaseDegraded }, machines[0])

	manifest := "apiVersion: unbounded-kube.io/v1alpha3\nkind: MachinePool\nmetadata: {name: stalled}\nspec: {selector: {matchLabels: {pool: stalled}}, template: {maxPods: 9}}"
	plan, _ := machina(t, "plan", "-f", file(t, []byte(manifest)), "--config", file(t, []byte(f.ConfigText)))
	expect.Contains(t, plan, "spec.template.maxPods (none) → 9\n", "\n\nBlocked:", "stalled-0 is down", "machina service stop")

	patch(t, pool, `{"spec":{"template":{"maxPods":9}}}`)
	awaitPool(t, pool, 2, "is held up: waiting for other nodes: maxUnavailable is 1, and stalled-0 is down")
	status, err := machina(t, "status")
	expect.NoError(t, err)
	first, rest, _ := strings.Cut(status, "\n")
	expect.Contains(t, first, "Wrong:", "1 down", "held")
	expect.Contains(t, rest, "stalled-0 is down", "machina service stop")
}

func TestAPlanAndTheHistoryNameEachFieldAndNoValueOfASecret(t *testing.T) {
	startController(t, "")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: "named"}, StringData: map[string]string{"pin": "old-80417"}}
	expect.NoError(t, f.Client.Create(t.Context(), secret))
	_, machines := add(t, "named", 1, func(m *v1alpha3.Machine) {
		m.Spec.Kubernetes.Host.Files = []v1alpha3.HostFile{{Path: "/etc/pin", SecretRef: &v1alpha3.KeyRef{Name: "named", Key: "pin"}}}
	})
	awaitSettled(t, machines...)
	const settings = `{"spec":{"kubernetes":{"host":{"sysctls":{"vm.swappiness":"1"}},"runtime":{"registryMirrors":{"docker.io":["https://mirror"]}}}}}`
	files := "apiVersion: v1\nkind: Secret\nmetadata: {name: named, namespace: unbounded-kube}\nstringData: {pin: new-80417}\n---\n" +
		`{"apiVersion": "unbounded-kube.io/v1alpha3", "kind": "Machine", "metadata": {"name": "named-0"}, ` + settings[1:]
	changes := []string{"host.files[/etc/pin] changed", "host.sysctls[vm.swappiness] (none) → 1", `runtime.registryMirrors[docker.io] (none) → ["https://mirror"]`}
	for _, format := range [][]string{nil, {"-o", "yaml"}} {
		plan, err := machina(t, append([]string{"plan", "-f", file(t, []byte(files)), "--config", file(t, []byte(f.ConfigText))}, format...)...)
		expect.Error(t, err, "exit code 1")
		expect.Contains(t, plan, append(changes, "data.pin changed", "restart")...)
		expect.Lacks(t, plan, "80417", base64.StdEncoding.EncodeToString([]byte("new-80417")))
	}

	patch(t, machines[0], `{"spec":{"paused":true}}`)
	await(t, "paused", func(v1alpha3.MachineStatus) bool { return true }, machines...)
	patch(t, secret, `{"stringData":{"pin":"new-80417"}}`)
	patch(t, machines[0], strings.Replace(settings, `{"spec":{`, `{"spec":{"paused":false,`, 1))
	await(t, "updated", func(s v1alpha3.MachineStatus) bool {
		return s.History[len(s.History)-1].Message == strings.Join(changes, ", ")
	}, machines...)
}
