package install

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/test/expect"
)

func output(t *testing.T, program string, args ...string) ([]byte, error) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return stderr.Bytes(), err
	}
	return stdout, nil
}

func TestKustomizePrintsTheSameManifests(t *testing.T) {
	kubectl := filepath.Join(server.Env.BinaryAssetsDirectory, "kubectl")
	for dir, options := range map[string]Options{"default": {}, "external": {External: true}} {
		want, err := output(t, kubectl, "kustomize", "../../config/"+dir)
		if err != nil {
			t.Fatalf("%v\n%s", err, want)
		}
		got, err := Manifests(options)
		expect.NoError(t, err)
		if !bytes.Equal(got, want) {
			t.Errorf("Manifests differs from `kubectl kustomize config/%s`", dir)
		}
	}
}

// podOf returns the Deployment among the objects, and the config file that it mounts.
func podOf(t *testing.T, list []*unstructured.Unstructured) (deployment appsv1.Deployment, file string) {
	t.Helper()
	files := map[string]string{}
	for _, object := range list {
		switch object.GetKind() {
		case "Deployment":
			expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &deployment, true))
		case "ConfigMap":
			files[object.GetName()], _, _ = unstructured.NestedString(object.Object, "data", configKey)
		}
	}
	return deployment, files[configMapOf(&deployment.Spec.Template.Spec)]
}

func TestThePodsGetTheUsersConfig(t *testing.T) {
	for name, file := range map[string]string{
		"an empty file":             "",
		"only comments":             "# nothing yet\n",
		"other keys":                "joinTimeout: 7m\nrequeue:\n  ready: 1m",
		"JSON":                      `{"joinTimeout": "7m"}`,
		"a BOM and CRLF":            "\ufeffjoinTimeout: 7m\r\n",
		"UTF-16":                    "\xff\xfej\x00o\x00i\x00n\x00T\x00i\x00m\x00e\x00o\x00u\x00t\x00:\x00 \x007\x00m\x00",
		"empty documents around it": "---\n---\njoinTimeout: 7m\n---\n",
		"an anchor":                 "joinTimeout: &t 7m\ndrainTimeout: *t\n",
	} {
		t.Run(name, func(t *testing.T) {
			want, err := config.Parse(name, []byte(file))
			expect.NoError(t, err)
			list, err := objects(Options{Config: []byte(file)})
			expect.NoError(t, err)
			_, mounted := podOf(t, list)
			if got, err := config.Parse(name, []byte(mounted)); err != nil || got != want {
				t.Errorf("the pods get %q (%v)", mounted, err)
			}
		})
	}
}

func TestTheContainerFollowsTheConfig(t *testing.T) {
	list, err := objects(Options{Image: testImage,
		Config: []byte("metricsAddr: :9090 # ours\nprobeAddr: 0.0.0.0:9091\nartifacts: {cacheDir: /data/cache/}\n")})
	expect.NoError(t, err)
	deployment, file := podOf(t, list)
	expect.Contains(t, file, "# ours")
	c := deployment.Spec.Template.Spec.Containers[0]
	ports := map[string]int32{}
	for _, port := range c.Ports {
		ports[port.Name] = port.ContainerPort
	}
	if cache := c.VolumeMounts[0]; c.Image != testImage || ports["metrics"] != 9090 || ports["probes"] != 9091 ||
		cache.Name != "cache" || cache.MountPath != "/data/cache" {
		t.Errorf("image %s, ports %v, mounts %v", c.Image, ports, c.VolumeMounts)
	}
}

func TestBadOptionsAreRefusedBeforeTheClusterIsContacted(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		want    string
	}{
		"a typo":                 {Options{Config: []byte("\njoinTimeot: 1m")}, "line 2: joinTimeot"},
		"no probes":              {Options{Config: []byte(`probeAddr: "0"`)}, "kubelet cannot probe"},
		"probes on loopback":     {Options{Config: []byte("probeAddr: 127.0.0.1:8081")}, "kubelet cannot probe"},
		"a URL for an image":     {Options{Image: "https://example.com/machina"}, "not an image's name"},
		"an image with external": {Options{Image: testImage, External: true}, "neither --image nor --config"},
	} {
		t.Run(name, func(t *testing.T) { expect.Error(t, Apply(t.Context(), nil, c.options, nil), c.want) })
	}
}
