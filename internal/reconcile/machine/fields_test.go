package machine

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
)

type spec = v1alpha3.KubernetesSpec

// onHost has each field that is about the host, with the word that must name it.
var onHost = map[string]struct {
	set   func(*spec)
	named string
	// lacking says that no update puts it in force on a joined node, and lackingIfAdopted on one that keeps its runtime.
	lacking, lackingIfAdopted bool
}{
	"Version":            {set: func(k *spec) { k.Version = newVersion }, named: "kubelet " + oldVersion + " → " + newVersion},
	"ProviderID":         {set: func(k *spec) { k.ProviderID = "cloud://{name}" }, named: "providerID", lacking: true},
	"NodeLabels":         {set: func(k *spec) { k.NodeLabels = map[string]v1alpha3.LabelValue{"rack": "r1"} }, named: "nodeLabels.rack (none) → r1"},
	"RegisterWithTaints": {set: func(k *spec) { k.RegisterWithTaints = []string{"a:PreferNoSchedule"} }, named: "taint a:PreferNoSchedule added"},
	"MaxPods":            {set: func(k *spec) { k.MaxPods = 50 }, named: "maxPods (none) → 50"},
	"KubeletConfig":      {set: func(k *spec) { k.KubeletConfig = &runtime.RawExtension{Raw: []byte(`{"podPidsLimit":9}`)} }, named: "kubeletConfig.podPidsLimit (none) → 9"},
	"KubeletArgs":        {set: func(k *spec) { k.KubeletArgs = map[string]string{"v": "2"} }, named: "kubeletArgs.v (none) → 2"},
	"Host.Sysctls":       {set: func(k *spec) { k.Host.Sysctls = map[string]string{"vm.swappiness": "1"} }, named: "host.sysctls[vm.swappiness] (none) → 1"},
	"Host.KernelModules": {set: func(k *spec) { k.Host.KernelModules = []string{"rbd"} }, named: `host.kernelModules (none) → ["rbd"]`},
	"Host.Files": {set: func(k *spec) {
		k.Host.Files = []v1alpha3.HostFile{{Path: "/etc/token", SecretRef: &v1alpha3.KeyRef{Name: "site", Key: "password"}}}
	}, named: "host.files[/etc/token] added"},
	"Runtime.Versions":     {set: func(k *spec) { k.Runtime.Versions.Runc = "1.9.9" }, named: "1.9.9", lackingIfAdopted: true},
	"Runtime.SandboxImage": {set: func(k *spec) { k.Runtime.SandboxImage = "pause:9" }, named: "pause:9", lackingIfAdopted: true},
	"Runtime.RegistryMirrors": {set: func(k *spec) {
		k.Runtime.RegistryMirrors = map[string]v1alpha3.MirrorURLs{"docker.io": {"https://me:hunter2@mirror"}}
	}, named: "runtime.registryMirrors[docker.io] added", lackingIfAdopted: true},
	"Runtime.Registries": {set: func(k *spec) {
		k.Runtime.Registries = map[string]v1alpha3.Registry{"r.example": {CredentialsRef: &v1alpha3.SecretRef{Name: "site"}}}
	}, named: "runtime.registries[r.example] added", lackingIfAdopted: true},
	"Proxy": {set: func(k *spec) { k.Proxy.HTTPS = "http://proxy:3128" }, named: "proxy.https (none) → http://proxy:3128", lackingIfAdopted: true},
	"Hooks": {set: func(k *spec) {
		k.Hooks = []v1alpha3.Hook{{Name: "drivers", When: v1alpha3.BeforeJoin, ConfigMapRef: v1alpha3.ConfigMapKeyRef{Name: "site", Key: "run"}}}
	}, named: "drivers", lacking: true},
}

// notOnHost are the fields that say how machina goes about things, or that cannot change. UseExisting has tests of its own.
const notOnHost = "NodeRef BootstrapTokenRef IgnorePreflight Drain Maintenance Verify Runtime.UseExisting"

func TestEveryFieldOfTheSpecIsAccountedFor(t *testing.T) {
	var walk func(prefix string, of reflect.Type)
	walk = func(prefix string, of reflect.Type) {
		for f := range of.Fields() {
			if name := prefix + f.Name; name == "Host" || name == "Runtime" {
				walk(name+".", f.Type)
			} else if onHost[name].set == nil && !slices.Contains(strings.Fields(notOnHost), name) {
				t.Errorf("no test shows when %s is in force", name)
			}
		}
	}
	walk("", reflect.TypeFor[spec]())
}

func TestANodeIsUpToDateOnlyWithEveryFieldInForceAndItsHistoryNamesEach(t *testing.T) {
	for name, c := range onHost {
		for origin, newWorld := range map[string]func(*testing.T) *world{
			"joined": func(t *testing.T) *world { return joined(t, 1, 1) }, "adopted": func(t *testing.T) *world { return adopted(t, 1) },
		} {
			t.Run(name+" "+origin, func(t *testing.T) {
				w := newWorld(t)
				s := w.sites[0]
				s.machine.Status.Applied.Hooks = &v1alpha3.RanHooks{}
				w.sources = cluster.Sources{
					{Name: "site"}:               {"run": {Text: "true"}},
					{Secret: true, Name: "site"}: {"username": cluster.NewValue("me", "salt"), "password": cluster.NewValue("hunter2", "salt")},
				}
				had, labels := s.running, s.node.DeepCopy()
				w.editGoal(c.set)
				w.runUntil(time.Hour, func() bool {
					isChanged := s.running != had || !reflect.DeepEqual(s.node.Labels, labels.Labels) || len(s.node.Spec.Taints) > 0
					if st := s.machine.Status; st.ObservedGeneration == s.machine.Generation && meta.IsStatusConditionTrue(st.Conditions, v1alpha3.ConditionUpToDate) && !isChanged {
						w.fail(s, "is called up to date, and nothing has changed on it")
					}
					return false
				})
				status := s.machine.Status
				upToDate, told := meta.FindStatusCondition(status.Conditions, v1alpha3.ConditionUpToDate), status.History[len(status.History)-1].Message
				switch keepsRuntime := c.lackingIfAdopted && origin == "adopted"; {
				case c.lacking || keepsRuntime:
					if upToDate.Status == "True" || !strings.Contains(status.Message, "repave") || !keepsRuntime && !strings.Contains(status.Message, c.named) {
						t.Errorf("it has %+v, and says: %s", upToDate, status.Message)
					}
				case upToDate.Reason != string(v1alpha3.ReasonAsDeclared) || !strings.Contains(told, c.named) || strings.Contains(told, "hunter2"):
					t.Errorf("it has %+v, and its history says: %s", upToDate, told)
				}
			})
		}
	}
}
