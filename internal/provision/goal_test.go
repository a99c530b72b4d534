package provision

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
)

var someDefaults = v1alpha3.Release{Kubernetes: "v1.34.3", Runtime: v1alpha3.RuntimeVersions{Containerd: "2.3.7", Runc: "1.5.3", CNIPlugins: "1.9.1"}}

func goalOf(t *testing.T, text string) *Goal {
	t.Helper()
	spec := &v1alpha3.KubernetesSpec{}
	if err := yaml.UnmarshalStrict([]byte(text), spec); err != nil {
		t.Fatal(err)
	}
	g, err := NewGoal(spec, "", someDefaults, nil)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestKubeletIsToldTheClustersDNSAndDomain(t *testing.T) {
	n := node{goal: goalOf(t, "{}"), machine: &v1alpha3.Machine{}, cluster: cluster.ClusterInfo{DNS: []string{"10.9.0.10"}, Domain: "corp.internal"}}
	var got kubeletSettings
	if err := yaml.Unmarshal([]byte(n.kubeletConfig()), &got); err != nil || strings.Join(got.ClusterDNS, ",") != "10.9.0.10" || got.ClusterDomain != "corp.internal" {
		t.Errorf("%v:\n%s", err, n.kubeletConfig())
	}
}

// Hosts store these. If one changes, upgrading the controller restarts every node.
func TestTheHashOfSettingsNeverChanges(t *testing.T) {
	for text, want := range map[string]string{
		"{}": "1d821370944d28f1",
		"{maxPods: 9, kubeletConfig: {cpuManagerPolicy: static}, proxy: {http: 'http://p', noProxy: [a]}, runtime: {registryMirrors: {docker.io: ['https://m']}}}": "4037e624f6a98b0a",
		"{runtime: {useExisting: true}}": "607aa105dcb35ab5",
	} {
		if got := goalOf(t, text).Settings; got != want {
			t.Errorf("%s hashes to %s, not %s", text, got, want)
		}
	}
}

func TestOnlyWhatReachesTheHostsFilesChangesItsSettings(t *testing.T) {
	plain := goalOf(t, "{}").Settings
	for text, changes := range map[string]bool{
		"{version: 1.34.3, runtime: {versions: {runc: v1.5.3}}}":                                                   false,
		"{kubeletConfig: {}, runtime: {registryMirrors: {}}}":                                                      false,
		"{nodeLabels: {a: b}, registerWithTaints: ['a:NoSchedule'], drain: {skip: true}, ignorePreflight: [Libc]}": false,
		"{hooks: [{name: a, when: BeforeJoin, configMapRef: {name: a, key: a}}]}":                                  false,
		"{version: v1.34.4}":           true,
		"{runtime: {sandboxImage: a}}": true,
	} {
		if got := goalOf(t, text).Settings != plain; got != changes {
			t.Errorf("%s changes the settings: %v", text, got)
		}
	}
}

func TestMistakesInKubeletConfigAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"imageGCHighThreshold": 1}`:                          `unknown field "imageGCHighThreshold"`,
		`{"MaxOpenFiles": 1}`:                                  `unknown field "MaxOpenFiles"`,
		`{"logging": {"verbose": 1}}`:                          `unknown field "logging.verbose"`,
		`{"maxOpenFiles": "many"}`:                             "maxOpenFiles",
		`{"authentication": {"anonymous": {"enabled": true}}}`: "authentication cannot be set",
	} {
		_, err := NewGoal(&v1alpha3.KubernetesSpec{KubeletConfig: &runtime.RawExtension{Raw: []byte(text)}}, "", someDefaults, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", text, err, want)
		}
	}
}
