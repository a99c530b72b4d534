package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func TestABudgetBlocksADrainUntilItIsForced(t *testing.T) {
	t.Parallel()
	h, m := join(t)
	pod := keepPodOn(t, m)
	budget := protect(t, m.Name)

	edit(t, m, func() { m.Spec.Kubernetes.Version = oldVersion })
	await(t, m, "held by the budget", isHeldByBudget)
	expect.Contains(t, m.Status.Message, pod.Name, budget.Name)
	expect.Lacks(t, m.Status.Message, "drain.force")
	equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, true)
	edit(t, m, func() { m.Spec.Kubernetes.Version = newVersion })
	awaitSettled(t, m)
	equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)

	edit(t, m, func() { m.Spec.Kubernetes.Version, m.Spec.Kubernetes.Drain.Skip = oldVersion, true })
	awaitSettled(t, m)
	expect.NoError(t, refresh(t.Context(), pod))

	edit(t, m, func() { m.Spec.Kubernetes.Drain = v1alpha3.Drain{Timeout: &metav1.Duration{Duration: time.Second}} })
	expect.NoError(t, r.Client.Delete(t.Context(), m))
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonDrainBlocked), "drain.force")
	on(t, h, "systemctl is-active kubelet")
	edit(t, m, func() { m.Spec.Kubernetes.Drain.Force = true })
	eventually(t, func(ctx context.Context) error { return isGone(ctx, m) })
	equal(t, "what is left running", on(t, h, "ps -eo comm= | grep -E 'kubelet|containerd|sleep' || true"), "")
}

func TestAResetNeverDeletesThroughAMountOrTouchesTheFirewall(t *testing.T) {
	t.Parallel()
	h, m := join(t, func(m *machine) {
		m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "bye", v1alpha3.BeforeReset, "systemctl is-active kubelet >> /root/bye")}
	})
	on(t, h, `pods=/var/lib/kubelet/pods/x; mkdir -p /var/lib/data "$pods/bind mount" $pods/busy; echo precious > /var/lib/data/file
		mount --bind /var/lib/data "$pods/bind mount"; touch $pods/file; mount --bind /var/lib/data/file $pods/file
		mount -t tmpfs -o size=1m tmpfs $pods/busy; echo precious > $pods/busy/file; systemd-run --unit=holder -p WorkingDirectory=$pods/busy sleep 1d
		nft add table inet wall; nft add chain inet wall in '{ type filter hook input priority 0; policy drop; }'
		nft add rule inet wall in ct state established accept; nft add rule inet wall in tcp dport 22 accept`)
	const network = "nft list table inet wall; ip route show default; ip -br addr show eth0"
	before := on(t, h, network)

	expect.NoError(t, r.Client.Delete(t.Context(), m))
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonResetBlocked), "/var/lib/kubelet/pods/x/busy", "Orphan")
	equal(t, "the busy volume", on(t, h, "cat /var/lib/kubelet/pods/x/busy/file; systemctl stop holder"), "precious")
	edit(t, m, func() { m.Annotations[v1alpha3.RetryAnnotation] = "now" })
	eventually(t, func(ctx context.Context) error { return isGone(ctx, m) })
	equal(t, "the bound volume", on(t, h, "test ! -e /var/lib/kubelet; cat /var/lib/data/file"), "precious")
	equal(t, "the network", on(t, h, network), before)
	equal(t, "the hook's runs", on(t, h, "cat /root/bye"), "active")
}

func TestAVanishedSecretOrADeadHostHasAWayOut(t *testing.T) {
	t.Parallel()
	key := secret(t, map[string]string{v1alpha3.SecretKeyPrivateKey: string(r.SSHKey)})
	h, m := join(t, func(m *machine) { m.Spec.SSH.PrivateKeyRef.Name = key.Name })
	keepPodOn(t, m)
	expect.NoError(t, h.PowerOff())
	awaitPhase(t, m, v1alpha3.PhaseDegraded)
	wayOut := func(cause string) func(v1alpha3.MachineStatus) bool {
		return func(s v1alpha3.MachineStatus) bool {
			return strings.Contains(s.Message, cause) && strings.Contains(s.Message, "deletionPolicy: Orphan")
		}
	}
	expect.NoError(t, r.Client.Delete(t.Context(), m))
	await(t, m, "stuck on the host", wayOut(h.IP))
	edit(t, key, func() { key.Data = nil })
	await(t, m, "stuck on the Secret", wayOut(key.Name))
	edit(t, m, func() { m.Spec.DeletionPolicy = v1alpha3.DeletionOrphan })
	eventually(t, func(ctx context.Context) error { return isGone(ctx, m) })
	awaitEvent(t, m.Name, "Orphaned: the host was not cleaned")
}
