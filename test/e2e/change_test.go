package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

const (
	oldVersion = "v" + lab.OldKubernetesVersion
	newVersion = "v" + lab.KubernetesVersion
)

// brokenVersion publishes a kubelet that crashes. A rollback is held against a goal everywhere, so each test has its own.
func brokenVersion(t *testing.T, version string) string {
	expect.NoError(t, r.Mirror.Add(lab.Kubelet, version, []byte("#!/bin/sh\necho 'panic: this kubelet is broken' >&2\nexit 2\n")))
	return "v" + version
}

func TestEachChangeTakesTheCheapestPath(t *testing.T) {
	withDefaults(t)
	h, m := join(t, func(m *machine) {
		m.Spec.Kubernetes.NodeLabels = map[string]v1alpha3.LabelValue{"old": "1"}
		m.Spec.Kubernetes.RegisterWithTaints = []string{"old:NoSchedule"}
	})
	pod := keepPodOn(t, m)
	run(t, "kubectl", "label", "node", m.Name, "theirs=1")
	kubelet, containerd := services(t, h)
	change := func(do func(*v1alpha3.KubernetesSpec), restartsKubelet, restartsContainerd bool) {
		t.Helper()
		edit(t, m, func() { do(m.Spec.Kubernetes) })
		awaitSettled(t, m)
		k, c := services(t, h)
		equal(t, "kubelet restarted", k != kubelet, restartsKubelet)
		equal(t, "containerd restarted", c != containerd, restartsContainerd)
		kubelet, containerd = k, c
	}

	change(func(k *v1alpha3.KubernetesSpec) {
		k.NodeLabels, k.RegisterWithTaints = map[string]v1alpha3.LabelValue{"new": "1"}, []string{"new:NoSchedule"}
	}, false, false)
	edit(t, m, func() { m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "late", v1alpha3.BeforeJoin, "exit 1")} })
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonNotInForce), "late")
	change(func(k *v1alpha3.KubernetesSpec) { k.Hooks = nil }, false, false)
	node := nodeOf(t, m)
	equal(t, "labels", node.Labels["old"]+"/"+node.Labels["new"]+"/"+node.Labels["theirs"], "/1/1")
	equal(t, "taints", fmt.Sprint(len(node.Spec.Taints), node.Spec.Taints[0].Key), "1new")
	equal(t, "logins", logins(t, h).Accepted, 1)

	change(func(k *v1alpha3.KubernetesSpec) { k.MaxPods = 50 }, true, false)
	equal(t, "pod capacity", nodeOf(t, m).Status.Capacity.Pods().Value(), 50)
	change(func(k *v1alpha3.KubernetesSpec) {
		k.Runtime.RegistryMirrors["docker.io"] = []string{"https://mirror.example"}
	}, false, false)
	expect.Contains(t, on(t, h, "cat /etc/containerd/certs.d/docker.io/hosts.toml"), "mirror.example")
	pause, err := r.Registry.Push(t.Context(), "pause:2", r.Registry.Busybox)
	expect.NoError(t, err)
	change(func(k *v1alpha3.KubernetesSpec) {
		k.Runtime.SandboxImage = pause
		delete(k.Runtime.RegistryMirrors, "docker.io")
	}, false, true)
	on(t, h, "test ! -e /etc/containerd/certs.d/docker.io/hosts.toml")

	edit(t, m, func() { m.Spec.Kubernetes.Version = "v1.35.0" })
	awaitReason(t, m, v1alpha3.ReasonVersionSkew)
	edit(t, m, func() { m.Spec.Kubernetes.Version, m.Spec.Kubernetes.MaxPods, m.Spec.Paused = "", 60, true })
	awaitReason(t, m, v1alpha3.ReasonPaused)
	k, _ := services(t, h)
	equal(t, "kubelet's run", k, kubelet)
	edit(t, m, func() { m.Spec.Paused = false })
	awaitSettled(t, m)
	stillRuns(t, pod)
}

func TestTwoNodesUpgradeAndRebootOneAtATime(t *testing.T) {
	withDefaults(t)
	pair := map[string]string{"pair": "a"}
	var hosts []*lab.Host
	var machines []*machine
	for range 2 {
		h := r.TestHost(t, lab.HostOptions{RebootDelay: 3 * time.Second})
		m := machineFor(h)
		m.Labels, m.Spec.Kubernetes.Version = pair, oldVersion
		m.Spec.Kubernetes.NodeLabels = map[string]v1alpha3.LabelValue{"pair": "a"}
		create(t, m)
		hosts, machines = append(hosts, h), append(machines, m)
	}
	for _, m := range machines {
		awaitSettled(t, m)
	}
	fewestReady, disruptions := deploy(t, "web", pair), watchDisruptions(t, pair)

	for _, m := range machines {
		edit(t, m, func() { m.Spec.Kubernetes.Version = newVersion })
	}
	for i, m := range machines {
		awaitSettled(t, m)
		equal(t, "kubelet", nodeOf(t, m).Status.NodeInfo.KubeletVersion, newVersion)
		equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)
		awaitOn(t, hosts[i], "test ! -e /opt/machina/kubelet/"+lab.OldKubernetesVersion)
	}

	boots := []string{nodeOf(t, machines[0]).Status.NodeInfo.BootID, nodeOf(t, machines[1]).Status.NodeInfo.BootID}
	run(t, "machina", "reboot", machines[0].Name, machines[1].Name, "--wait")
	for i, m := range machines {
		equal(t, "a new boot", nodeOf(t, m).Status.NodeInfo.BootID != boots[i], true)
		equal(t, "boots", on(t, hosts[i], "grep -c 'Server listening on 0.0.0.0' /var/log/sshd.log"), "2")
	}
	most, _ := disruptions()
	equal(t, "the most nodes disrupted at once", most, 1)
	equal(t, "the fewest pods Ready", fewestReady() >= 1, true)
}

func TestACrashingKubeletIsRolledBackAndNotTriedElsewhere(t *testing.T) {
	t.Parallel()
	broken := brokenVersion(t, "1.34.66")
	h, m := join(t)
	otherHost, other := join(t)
	edit(t, m, func() { m.Spec.Kubernetes.Version = broken })
	await(t, m, "rolled back", func(s v1alpha3.MachineStatus) bool { return s.RolledBack != nil && s.Phase == v1alpha3.PhaseReady })
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonRolledBack), "this kubelet is broken")
	equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)
	runsPods(t, m)

	edit(t, other, func() { other.Spec.Kubernetes.Version = broken })
	expect.Contains(t, awaitReason(t, other, v1alpha3.ReasonRolledBack), m.Name)
	equal(t, "logins to the other host", logins(t, otherHost).Accepted, 1)
	edit(t, other, func() { other.Spec.Kubernetes.Version = "" })

	// Putting the spec back does not wait for the timeout, and the operator's cordon stays.
	run(t, "kubectl", "cordon", m.Name)
	edit(t, m, func() { m.Spec.Kubernetes.Version = brokenVersion(t, "1.34.67") })
	await(t, m, "switched", func(s v1alpha3.MachineStatus) bool {
		return s.Disruption != nil && s.Disruption.Stage == v1alpha3.StageVerifying
	})
	edit(t, m, func() { m.Spec.Kubernetes.Version = newVersion })
	awaitSettled(t, m)
	equal(t, "rolledBack", m.Status.RolledBack, nil)
	equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, true)
	awaitOn(t, h, `test "$(ls /opt/machina/kubelet | wc -l)" = 2`)
}

func TestARepaveAndARuntimeUpgradeKeepTheOperatorsFiles(t *testing.T) {
	t.Parallel()
	const dropIn, text = "/etc/containerd/conf.d/gpu.toml", "version = 3\n[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.gpu]\nruntime_type = 'io.containerd.runc.v2'"
	h := newHost(t)
	expect.NoError(t, h.WriteFile(t.Context(), dropIn, text, 0o644))
	m := machineFor(h)
	create(t, m)
	awaitSettled(t, m)
	expect.Contains(t, fmt.Sprint(nodeOf(t, m).Status.RuntimeHandlers), "gpu")

	for component, from := range map[lab.Component]string{lab.Containerd: lab.ContainerdVersion, lab.Runc: lab.RuncVersion, lab.CNIPlugins: lab.CNIPluginsVersion} {
		release, err := r.Mirror.Read(component, from)
		expect.NoError(t, err)
		expect.NoError(t, r.Mirror.Add(component, from+"9", release))
	}
	_, containerd := services(t, h)
	edit(t, m, func() {
		m.Spec.Kubernetes.Runtime.Versions = v1alpha3.RuntimeVersions{Containerd: lab.ContainerdVersion + "9", Runc: lab.RuncVersion + "9", CNIPlugins: lab.CNIPluginsVersion + "9"}
	})
	awaitSettled(t, m)
	_, now := services(t, h)
	equal(t, "containerd restarted", now != containerd, true)
	expect.Contains(t, on(t, h, "readlink /proc/$(systemctl show --value -p MainPID containerd)/exe"), lab.ContainerdVersion+"9")

	old := nodeOf(t, m).UID
	on(t, h, "touch /var/lib/kubelet/stale")
	run(t, "machina", "repave", m.Name, "--wait")
	equal(t, "a new Node", nodeOf(t, m).UID != old, true)
	on(t, h, "test ! -e /var/lib/kubelet/stale")
	runsPods(t, m)
	remove(t, m)
	equal(t, "the drop-in", on(t, h, "cat "+dropIn), text)
}

func TestALookRepairsDriftAndAnSSHOutageDisturbsNothing(t *testing.T) {
	reconfigure(t, "requeue: {pending: 1s, joining: 1s, ready: 1s}")
	h, m := join(t)
	pod := keepPodOn(t, m)
	kubelet, containerd := services(t, h)

	on(t, h, "systemctl stop ssh")
	await(t, m, "out of reach", func(s v1alpha3.MachineStatus) bool {
		equal(t, "phase", s.Phase, v1alpha3.PhaseReady)
		return s.Attempts >= 2 && meta.IsStatusConditionFalse(s.Conditions, v1alpha3.ConditionSSHReachable)
	})
	on(t, h, `echo '# edited' >> /etc/systemd/system/kubelet.service; rm /etc/machina/containerd.toml /opt/machina/cni-plugins/current/bridge; systemctl start ssh`)
	awaitEvent(t, m.Name, "Repaired: .*kubelet.service was changed.*containerd.toml was missing.*a program")
	on(t, h, "test $(grep -c edited /etc/systemd/system/kubelet.service) = 0; test -s /etc/machina/containerd.toml; test -x /opt/machina/cni-plugins/current/bridge")
	k, c := services(t, h)
	equal(t, "the services' runs", k+c, kubelet+containerd)

	on(t, h, "systemctl stop kubelet")
	awaitEvent(t, m.Name, "Repaired: .*kubelet was stopped")
	on(t, h, "systemctl is-active kubelet")
	stillRuns(t, pod)

	// A drop-in is the operator's, so this cannot be repaired.
	on(t, h, `mkdir /etc/systemd/system/kubelet.service.d; printf '[Service]\nExecStart=\nExecStart=/bin/sh -c "echo out of cheese; exit 1"\n' > /etc/systemd/system/kubelet.service.d/x.conf
		systemctl daemon-reload; systemctl restart kubelet`)
	eventually(t, func(ctx context.Context) error {
		err := refresh(ctx, m)
		return errors.Join(err, expect.That(m.Status.Phase == v1alpha3.PhaseDegraded && strings.Contains(m.Status.Message, "kubelet is not running"), "%s: %s", m.Status.Phase, m.Status.Message))
	})
	expect.Contains(t, m.Status.Message, "x.conf replaces the command of kubelet")
	expect.Lacks(t, m.Status.Message, "out of cheese")
	expect.Contains(t, run(t, "machina", "logs", m.Name, "--unit", "kubelet"), "out of cheese")
}
