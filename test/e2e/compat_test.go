package e2e

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

// Both have API v1alpha3 and the host's record in format 1. test/compat keeps what they stored.
const firstRelease, secondRelease = "09cfaa1", "4b1925f"

var keepStored = flag.String("keep-stored", "", "a `folder` for what the last release stores, as test/compat takes it")

// startRelease installs an earlier release, and runs its controller.
func startRelease(t *testing.T, commit string, overlays ...string) (program string) {
	program = rig.ReleaseProgram(commit)
	if _, err := os.Stat(filepath.Join(r.BinDir, program)); err != nil {
		t.Skipf("this clone lacks commit %s; git fetch --unshallow", commit)
	}
	stopController(t)
	reinstall(t)
	run(t, "machina", "uninstall")
	run(t, program, "install", "--external")
	var err error
	controller, err = r.StartControllerOf(t.Context(), program, overlays...)
	expect.NoError(t, err)
	return program
}

func TestTodaysBuildTakesOverFromTheFirstRelease(t *testing.T) {
	startRelease(t, firstRelease, sharedConfig)
	var err error
	const mirrorFile = "/etc/containerd/certs.d/private.example/hosts.toml"
	atOldVersion := func(m *machine) { m.Spec.Kubernetes.Version = oldVersion }
	k := newRack(t, "kept", 1, func(s *v1alpha3.MachinePoolSpec) { s.Replicas = new(int32(1)) })
	member := k.machines[0]
	ownHost, own := join(t, atOldVersion, func(m *machine) {
		m.Spec.Kubernetes.Runtime.RegistryMirrors["private.example"] = v1alpha3.MirrorURLs{"https://ops:hunter22@mirror.example"}
	})
	equal(t, "the mode of a file with a password", on(t, ownHost, "stat -c %a "+mirrorFile), "644")
	switchingHost, switching := join(t, atOldVersion)
	drainingHost, draining := join(t, atOldVersion)
	pods := []*corev1.Pod{keepPodOn(t, own), keepPodOn(t, member), keepPodOn(t, draining)}
	budget := protect(t, draining.Name)
	runs := func() string {
		kubelet, containerd := services(t, ownHost)
		membersKubelet, membersContainerd := services(t, k.hosts[member.Name])
		return kubelet + containerd + membersKubelet + membersContainerd
	}
	before := runs()

	edit(t, draining, func() { draining.Spec.Kubernetes.Version = newVersion })
	awaitReason(t, draining, v1alpha3.ReasonDrainBlocked)
	edit(t, switching, func() { switching.Spec.Kubernetes.Version = newVersion })
	awaitOn(t, switchingHost, "grep -q previous /var/lib/machina/record.json")
	controller.Kill()

	run(t, "machina", "install", "--external")
	loginsBefore := logins(t, ownHost).Accepted + logins(t, k.hosts[member.Name]).Accepted
	controller, err = r.StartController(t.Context(), sharedConfig, "requeue: {pending: 2s, joining: 3s, ready: 2s, failed: 1h}")
	expect.NoError(t, err)
	awaitSettled(t, switching)
	equal(t, "kubelet", nodeOf(t, switching).Status.NodeInfo.KubeletVersion, newVersion)
	equal(t, "cordoned", nodeOf(t, switching).Spec.Unschedulable, false)
	equal(t, "kubelet's starts", on(t, switchingHost, "journalctl -q -u kubelet | grep -c 'Started kubelet.service'"), "2")
	eventually(t, func(context.Context) error {
		return expect.That(logins(t, ownHost).Accepted+logins(t, k.hosts[member.Name]).Accepted >= loginsBefore+6, "the hosts have not been inspected")
	})
	awaitSettled(t, own)
	awaitSettled(t, member)
	k.settle()
	equal(t, "the services' runs", runs(), before)
	equal(t, "the mode of a file with a password", on(t, ownHost, "stat -c %a "+mirrorFile), "600")
	for _, pod := range pods {
		stillRuns(t, pod)
	}

	// The cluster moves, which the old records say nothing of, in the middle of an upgrade.
	equal(t, "the address that was read from the host", own.Status.Applied.JoinedWith.Endpoint, lab.APIServer)
	controller.Stop()
	controller, err = r.StartController(t.Context(), sharedConfig, movedConfig)
	expect.NoError(t, err)
	remove(t, budget)
	edit(t, own, func() { own.Spec.Kubernetes.Version = newVersion })
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	k.settle()
	for _, m := range []*machine{own, draining, member} {
		awaitSettled(t, m)
		equal(t, "kubelet", nodeOf(t, m).Status.NodeInfo.KubeletVersion, newVersion)
	}

	for _, h := range []*lab.Host{ownHost, switchingHost, drainingHost, k.hosts[member.Name]} {
		awaitOn(t, h, hasMoved)
	}

	for _, m := range []*machine{own, switching, draining} {
		expect.NoError(t, r.Client.Delete(t.Context(), m))
	}
	remove(t, k.pool)
	for _, h := range []*lab.Host{ownHost, switchingHost, drainingHost, k.hosts[member.Name]} {
		awaitOn(t, h, "test ! -e /var/lib/machina")
		on(t, h, "test ! -e /opt/machina; test ! -e /etc/machina; test ! -e /var/lib/kubelet")
	}
}

func TestTodaysBuildTakesOverFromTheSecondReleaseInTheMiddleOfItsWork(t *testing.T) {
	old := startRelease(t, secondRelease, defaultConfig)
	k := newRack(t, "busy", 2)
	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Hooks = []v1alpha3.Hook{hook(t, "in", v1alpha3.BeforeUncordon, "echo hook >>/var/log/ran; test ! -e /run/hold")}
	})
	atOldVersion := func(m *machine) { m.Spec.Kubernetes.Version = oldVersion }
	patchedHost, patched := join(t, atOldVersion)
	watchedHost, watched := join(t, atOldVersion)
	awayHost, away := join(t, atOldVersion)
	pod := keepPodOn(t, watched)
	run(t, old, "service", "stop", away.Name, "--wait")
	for _, h := range []*lab.Host{patchedHost, watchedHost, k.hosts[k.machines[0].Name], k.hosts[k.machines[1].Name]} {
		on(t, h, "touch /run/hold")
	}

	// One member has been upgraded and waits for its hook, the other waits for its turn, and two scripts are running.
	const script = `echo script >>/var/log/ran; for _ in $(seq 3000); do [ -e /run/hold ] && sleep 0.1; done; echo through`
	run(t, old, "run", patched.Name, "--name", "drains", "--drain", "--detach", "--", script)
	run(t, old, "run", watched.Name, "--name", "watches", "--detach", "--", script)
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	awaitOn(t, patchedHost, "test -s /var/log/ran")
	awaitOn(t, watchedHost, "test -s /var/log/ran")
	k.awaitPool("held by a hook", func(s v1alpha3.MachinePoolStatus) bool { return strings.Contains(s.Message, "BeforeUncordon") })
	controller.Kill()
	storeForCompat(t, patchedHost)

	run(t, "machina", "install", "--external")
	var err error
	controller, err = r.StartController(t.Context(), defaultConfig)
	expect.NoError(t, err)
	await(t, watched, "followed again", func(s v1alpha3.MachineStatus) bool { return s.Disruption != nil && s.Step == "script" })
	for name, h := range map[string]*lab.Host{"drains": patchedHost, "watches": watchedHost} {
		on(t, h, "rm /run/hold")
		expect.Contains(t, run(t, "machina", "run", "--attach", name), "| through", "Succeeded")
		equal(t, "what ran", on(t, h, "cat /var/log/ran"), "script")
	}
	equal(t, "members cordoned", nodeOf(t, k.machines[0]).Spec.Unschedulable != nodeOf(t, k.machines[1]).Spec.Unschedulable, true)
	for name, h := range k.hosts {
		on(t, h, "rm /run/hold")
		run(t, "machina", "retry", name)
	}
	k.isSpreadAt(newVersion, k.settle())
	run(t, "machina", "service", "start", away.Name, "--wait")

	for h, starts := range map[*lab.Host]string{patchedHost: "1", watchedHost: "1", awayHost: "1", k.hosts[k.machines[0].Name]: "2", k.hosts[k.machines[1].Name]: "2"} {
		equal(t, "kubelet's starts on "+h.Name, on(t, h, "journalctl -q -u kubelet | grep -c 'Started kubelet.service'"), starts)
	}
	for _, m := range append(k.machines, patched, watched, away) {
		awaitSettled(t, m)
		equal(t, m.Name+" is cordoned", nodeOf(t, m).Spec.Unschedulable, false)
	}
	stillRuns(t, pod)
	expect.Lacks(t, run(t, "kubectl", "get", "configmaps", "-n", v1alpha3.Namespace), "machina-log", "machina-run")
}

func storeForCompat(t *testing.T, h *lab.Host) {
	if *keepStored == "" {
		return
	}
	var list unstructured.UnstructuredList
	expect.NoError(t, list.UnmarshalJSON([]byte(run(t, "kubectl", "get", "machines,machinepools,machineoperations", "-o", "json"))))
	var documents []string
	for _, o := range list.Items {
		o.SetUID("")
		o.SetResourceVersion("")
		text, err := yaml.Marshal(o.Object)
		expect.NoError(t, err)
		documents = append(documents, string(text))
	}
	expect.NoError(t, os.WriteFile(filepath.Join(*keepStored, "stored.yaml"), []byte(strings.Join(documents, "---\n")), 0o600))
	expect.NoError(t, os.WriteFile(filepath.Join(*keepStored, "record.json"), []byte(on(t, h, "cat /var/lib/machina/record.json")+"\n"), 0o600))
}
