package install

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/programs"
)

const chart = "../../charts/machina"

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	expect.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func helmTemplate(t *testing.T, values string) ([]byte, error) {
	t.Helper()
	return output(t, programs.Helm(t), "template", "machina", chart, "--namespace", "kube-system",
		"--kube-version", "1.34.0", "--values", tempFile(t, []byte(values)))
}

func rendered(t *testing.T, values string) (list []*unstructured.Unstructured) {
	t.Helper()
	out, err := helmTemplate(t, "image: "+testImage+"\n"+values)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for stream := yaml.NewYAMLToJSONDecoder(bytes.NewReader(out)); ; {
		object := &unstructured.Unstructured{}
		err := stream.Decode(object)
		if errors.Is(err, io.EOF) {
			return list
		}
		expect.NoError(t, err)
		list = append(list, object)
	}
}

// normalized leaves out what has to differ: Helm's annotation, and the config's hash and layout.
func normalized(t *testing.T, list []*unstructured.Unstructured) (map[string]string, config.Config) {
	t.Helper()
	deployment, file := podOf(t, list)
	cfg, err := config.Parse("the mounted config", []byte(file))
	expect.NoError(t, err)
	unhash := strings.NewReplacer(configMapOf(&deployment.Spec.Template.Spec), "machina-config")
	byName := map[string]string{}
	for _, object := range list {
		unstructured.RemoveNestedField(object.Object, "data", configKey)
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "helm.sh/resource-policy")
		if len(object.GetAnnotations()) == 0 {
			object.SetAnnotations(nil)
		}
		data, err := object.MarshalJSON()
		expect.NoError(t, err)
		byName[unhash.Replace(describe(object))] = unhash.Replace(string(data))
	}
	return byName, cfg
}

func TestTheChartRendersTheSameObjects(t *testing.T) {
	for name, file := range map[string]string{
		"by default":    "{}",
		"with a config": `{metricsAddr: ":9090", probeAddr: "0.0.0.0:9091", maxConcurrentProvisions: 100000, artifacts: {cacheDir: /data/}}`,
	} {
		t.Run(name, func(t *testing.T) {
			list, err := objects(Options{Image: testImage, Config: []byte(file)})
			expect.NoError(t, err)
			want, wantConfig := normalized(t, list)
			got, gotConfig := normalized(t, rendered(t, "config: "+file))
			if diff := cmp.Diff(want, got) + cmp.Diff(wantConfig, gotConfig); diff != "" {
				t.Errorf("run `make generate`, or mend the chart's templates (-config +chart):\n%s", diff)
			}
		})
	}
}

func TestEveryValueOfTheChartTakesEffect(t *testing.T) {
	list := rendered(t, `
imagePullSecrets: [{name: pull}]
replicas: 3
resources: {limits: {memory: 2Gi}}
nodeSelector: {role: infra}
tolerations: [{key: infra, operator: Exists}]
affinity: {podAntiAffinity: {}}
priorityClassName: high
cacheVolume: {persistentVolumeClaim: {claimName: releases}}
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy:3128"}]
extraVolumes: [{name: mirror, persistentVolumeClaim: {claimName: mirror}}]
extraVolumeMounts: [{name: mirror, mountPath: /mirror}]
prometheusOperator: {enabled: true, labels: {release: prom}}
`)
	podOf(t, list)
	byName, _ := normalized(t, list)
	expect.Contains(t, byName["Deployment unbounded-kube/machina"], `"imagePullSecrets":[{"name":"pull"}]`, `"replicas":3`,
		`"memory":"2Gi"`, `"role":"infra"`, `"key":"infra"`, `"podAntiAffinity"`, `"priorityClassName":"high"`,
		`{"name":"cache","persistentVolumeClaim":{"claimName":"releases"}}`, `"HTTPS_PROXY"`, `"claimName":"mirror"`, `"mountPath":"/mirror"`)
	expect.Contains(t, byName["PodDisruptionBudget unbounded-kube/machina"], `"maxUnavailable":2`)
	expect.Contains(t, byName["ServiceMonitor unbounded-kube/machina"], `"release":"prom"`, `"port":"metrics"`)
	expect.Contains(t, byName["PrometheusRule unbounded-kube/machina"], `"release":"prom"`, `"spec":{"groups":`, "{{ $value }}")
}

func TestTheChartRefusesBadValues(t *testing.T) {
	for values, want := range map[string]string{
		"{}":                                 "make image",
		"{image: x, replica: 1}":             "replica",
		"{image: x, config: {probeAddr: 0}}": "kubelet cannot probe",
	} {
		if out, err := helmTemplate(t, values); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: want an error with %q, got %v:\n%.500s", values, want, err, out)
		}
	}
}

func TestHelmTakesOverAnExternalInstallationAndItsUninstallKeepsMachines(t *testing.T) {
	installExternal(t)
	// Other tests leave configs, which are not Helm's to remove.
	expect.NoError(t, server.Kube.CoreV1().ConfigMaps(v1alpha3.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	admin, err := server.Env.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil)
	expect.NoError(t, err)
	kubeconfig, err := admin.KubeConfig()
	expect.NoError(t, err)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	helm := func(args ...string) {
		t.Helper()
		args = append(args, "--namespace", "kube-system", "--kubeconfig", tempFile(t, kubeconfig))
		if out, err := output(t, programs.Helm(t), args...); err != nil {
			t.Fatalf("helm %s: %v\n%s", args[0], err, out)
		}
	}
	helm("install", "machina", chart, "--set", "image="+testImage, "--take-ownership")
	if !exists(t, &appsv1.Deployment{ObjectMeta: inNamespace(deploymentName)}) {
		t.Error("there is no Deployment")
	}
	m := machine("kept")
	create(t, m)
	helm("uninstall", "machina")
	want := "Namespace unbounded-kube, CustomResourceDefinition machineoperations.unbounded-kube.io, CustomResourceDefinition machinepools.unbounded-kube.io, " +
		"CustomResourceDefinition machines.unbounded-kube.io, ClusterRoleBinding machina-node-renewal"
	if left := remaining(t); left != want || !exists(t, m) {
		t.Errorf("left: %s; the Machine: %t", left, exists(t, m))
	}
}
