package e2e

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

// firstRelease has API v1alpha3 and the host's record in format 1. test/compat keeps what it stored.
const firstRelease = "09cfaa1"

func TestTodaysBuildTakesOverFromTheFirstRelease(t *testing.T) {
	old := rig.ReleaseProgram(firstRelease)
	if _, err := os.Stat(filepath.Join(r.BinDir, old)); err != nil {
		t.Skipf("this clone lacks commit %s; git fetch --unshallow", firstRelease)
	}
	stopController(t)
	reinstall(t)
	run(t, "machina", "uninstall")
	run(t, old, "install", "--external")
	var err error
	controller, err = r.StartControllerOf(t.Context(), old, sharedConfig)
	expect.NoError(t, err)

	atOldVersion := func(m *machine) { m.Spec.Kubernetes.Version = oldVersion }
	k := newRack(t, "kept", 1, func(s *v1alpha3.MachinePoolSpec) { s.Replicas = new(int32(1)) })
	member := k.machines[0]
	ownHost, own := join(t, atOldVersion)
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
