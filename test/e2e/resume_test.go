package e2e

import (
	"context"
	"testing"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

// gated hooks count their runs, and wait to be let go.
func gatedHooks(t *testing.T) []v1alpha3.Hook {
	gate := func(name string) string {
		return "echo run >> /root/" + name + "; until [ -e /root/go-" + name + " ]; do sleep 0.05; done"
	}
	return []v1alpha3.Hook{hook(t, "before", v1alpha3.BeforeJoin, gate("before")), hook(t, "after", v1alpha3.AfterJoin, gate("after"))}
}

func awaitOn(t *testing.T, h *lab.Host, test string) {
	t.Helper()
	on(t, h, `timeout 150 sh -c "until $1; do sleep 0.02; done" || { echo "waited in vain until $1" >&2; exit 1; }`, test)
}

func TestAJoinCarriesOnWheneverTheControllerIsKilled(t *testing.T) {
	start := reconfigure(t, "")
	h := newHost(t)
	m := machineFor(h)
	m.Spec.Kubernetes.Hooks = gatedHooks(t)
	create(t, m)
	for _, moment := range []struct{ when, then string }{
		{"test -e /var/lib/machina/record.json", ""},
		{"test -e /opt/machina/runc/" + lab.RuncVersion + "/runc", ""},
		{"test -e /root/before", ""},
		{"pgrep -x flock", "touch /root/go-before"},
		{"test -e /etc/systemd/system/kubelet.service", ""},
		{"test -e /root/after", ""},
		{"pgrep -x flock", "touch /root/go-after"},
	} {
		awaitOn(t, h, moment.when)
		controller.Kill()
		on(t, h, "pkill -f '^sshd: root' || true; pkill -x flock || true; "+moment.then)
		start()
	}
	awaitSettled(t, m)
	equal(t, "runs of the hooks", on(t, h, "cat /root/before /root/after"), "run\nrun")
	equal(t, "partial files", on(t, h, "find /opt/machina -name '.part*'"), "")
	eventually(t, func(ctx context.Context) error { return noTokenFor(ctx, m) })
	runsPods(t, m)
}

func TestALinkThatGoesSilentIsNoticedAndTheStepIsPickedUp(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	m := machineFor(h)
	m.Spec.Kubernetes.Hooks = gatedHooks(t)[:1]
	create(t, m)
	awaitOn(t, h, "test -e /root/before")
	expect.NoError(t, h.CutSSH(t.Context()))
	awaitEvent(t, m.Name, "ConnectionLost")
	on(t, h, "touch /root/go-before")
	expect.NoError(t, h.RestoreSSH(t.Context()))
	awaitSettled(t, m)
	equal(t, "runs of the hook", on(t, h, "cat /root/before"), "run")
}

func TestAnUpgradeSendsAgainWhatAPowerCutHasEmptied(t *testing.T) {
	t.Parallel()
	h, m := join(t, func(m *machine) { m.Spec.Kubernetes.Version = "v" + lab.OldKubernetesVersion })
	// Until the next boot, kubelet's start does not end.
	on(t, h, `mkdir -p /run/systemd/system/kubelet.service.d
		printf '[Service]\nExecStartPre=sh -c "touch /run/starting; exec sleep infinity"\n' > /run/systemd/system/kubelet.service.d/wait.conf
		systemctl daemon-reload`)
	edit(t, m, func() { m.Spec.Kubernetes.Version = "v" + lab.KubernetesVersion })
	awaitOn(t, h, "test -e /run/starting")
	on(t, h, ": > /opt/machina/kubelet/current/kubelet")
	expect.NoError(t, h.PowerOff())
	expect.NoError(t, h.PowerOn(t.Context()))
	awaitSettled(t, m)
	equal(t, "kubelet's version", nodeOf(t, m).Status.NodeInfo.KubeletVersion, "v"+lab.KubernetesVersion)
}

func TestAnOrphanedNodeIsTakenUpAgainWithoutARestart(t *testing.T) {
	t.Parallel()
	h, m := join(t, func(m *machine) {
		m.Spec.DeletionPolicy, m.Spec.Kubernetes.Version = v1alpha3.DeletionOrphan, "v"+lab.OldKubernetesVersion
		m.Spec.Operations.RebootCounter = 5
	})
	pod := keepPodOn(t, m)
	kubelet, containerd := services(t, h)
	remove(t, m)
	equal(t, "logins", logins(t, h).Accepted, 1)

	// With no version, it keeps the one that it has.
	again := machineFor(h)
	again.Spec.Operations.RebootCounter = 5
	create(t, again)
	expect.Contains(t, awaitReason(t, again, v1alpha3.ReasonOlderDefaults), "version: v"+lab.KubernetesVersion)
	equal(t, "phase", again.Status.Phase, v1alpha3.PhaseReady)
	expect.Contains(t, run(t, "machina", "status"), "older than the current ones")

	edit(t, again, func() { again.Spec.Kubernetes = nil })
	awaitReason(t, again, v1alpha3.ReasonGoalMissing)
	k, c := services(t, h)
	equal(t, "the services' runs", k+c, kubelet+containerd)
	stillRuns(t, pod)
}
