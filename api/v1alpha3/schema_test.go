package v1alpha3_test

import (
	"os"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func TestFullManifestsAreAcceptedAndSurviveAGoClient(t *testing.T) {
	for file, typed := range map[string]client.Object{"machine.yaml": &v1alpha3.Machine{}, "pool.yaml": &v1alpha3.MachinePool{}} {
		t.Run(file, func(t *testing.T) {
			text, err := os.ReadFile("testdata/" + file)
			expect.NoError(t, err)
			expect.NoError(t, yaml.UnmarshalStrict(text, typed.DeepCopyObject()))
			expect.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(create(t, string(text))), typed))
			expect.NoError(t, server.Client.Update(t.Context(), typed, strict))
		})
	}
}

func TestTheServerFillsInNothing(t *testing.T) {
	text := inKubernetes("")
	if got, want := create(t, text).Object["spec"], object(t, text).Object["spec"]; !equality.Semantic.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryFieldHasADescription(t *testing.T) {
	if len(server.Env.CRDs) != 3 {
		t.Fatalf("%d CRDs, want Machine, MachinePool and MachineOperation", len(server.Env.CRDs))
	}
	for _, crd := range server.Env.CRDs {
		walk(crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema, func(path string, field *apiextensionsv1.JSONSchemaProps) {
			// The API server describes metadata itself.
			if field.Description == "" && path != crd.Spec.Names.Kind+".metadata" {
				t.Errorf("kubectl explain has nothing to say about %s", path)
			}
			if strings.Contains(field.Description, "+kubebuilder") {
				t.Errorf("a marker is in the description of %s", path)
			}
		})
	}
}

// walk visits every named field below a schema.
func walk(path string, schema *apiextensionsv1.JSONSchemaProps, visit func(string, *apiextensionsv1.JSONSchemaProps)) {
	for name, field := range schema.Properties {
		visit(path+"."+name, &field)
		walk(path+"."+name, &field, visit)
	}
	if schema.Items != nil {
		walk(path, schema.Items.Schema, visit)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		walk(path, schema.AdditionalProperties.Schema, visit)
	}
}
