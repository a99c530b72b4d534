package fleet_test

import (
	"strings"
	"testing"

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
