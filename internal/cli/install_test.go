package cli

import (
	"strings"
	"testing"
)

func TestManifestsPrintsWhatItsFlagsAskFor(t *testing.T) {
	config := home(t)("machina.yaml", "joinTimeout: 7m\n")
	out, err := machina(t, "manifests", "--image", "registry.example.com/machina:7", "--config", config)
	for _, want := range []string{"kind: Deployment", "image: registry.example.com/machina:7", "joinTimeout: 7m"} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("%q is not printed (%v)", want, err)
		}
	}
	out, err = machina(t, "manifests", "--external")
	if err != nil || strings.Contains(out, "kind: Deployment") || !strings.Contains(out, "kind: CustomResourceDefinition") {
		t.Errorf("--external should print the CRDs and no Deployment (%v)", err)
	}
}
