package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

func awaitVerified(t *testing.T, m *machine) {
	t.Helper()
	awaitSettled(t, m)
	if c := meta.FindStatusCondition(m.Status.Conditions, v1alpha3.ConditionVerified); c.Reason != string(v1alpha3.ReasonPodStarted) {
		t.Fatalf("%s is not verified: %+v", m.Name, c)
	}
}

func awaitNoPodOf(t *testing.T, m *machine) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		var pods corev1.PodList
		err := r.Client.List(ctx, &pods, client.MatchingLabels{v1alpha3.VerifyLabel: m.Name})
		return errors.Join(err, expect.That(len(pods.Items) == 0, "machina's pod is still there"))
	})
}

func TestAPauseImageThatCannotBePulledIsRolledBackAndReachesOneMember(t *testing.T) {
	t.Parallel()
	k := newRack(t, "pause", 2)
	pods := []*corev1.Pod{keepPodOn(t, k.machines[0]), keepPodOn(t, k.machines[1])}
	disruptions := watchDisruptions(t, k.labels)
	const missing = lab.RegistryName + "/pause:missing"
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Runtime.SandboxImage = missing })
	first, second := k.awaitRollBack()
	expect.Contains(t, first.Status.Message, "rolled back", missing, "not found")
	equal(t, "verified again", meta.IsStatusConditionTrue(first.Status.Conditions, v1alpha3.ConditionVerified), true)
	expect.Contains(t, awaitReason(t, second, v1alpha3.ReasonRolledBack), "broke Machine "+first.Name)
	_, touched := disruptions()
	equal(t, "members touched", len(touched), 1)
	for _, pod := range pods {
		stillRuns(t, pod)
	}
	awaitNoPodOf(t, first)
}

func TestWhyANewNodeStartsNoPodIsShownBeforeTheTestHasEnded(t *testing.T) {
	t.Parallel()
	m := machineFor(newHost(t))
	m.Spec.Kubernetes.Runtime.SandboxImage = lab.RegistryName + "/pause:missing"
	create(t, m)
	await(t, m, "told why", func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, "pause:missing") })
	equal(t, "the test", m.Status.Verification.Result, v1alpha3.VerificationPending)
	expect.Contains(t, run(t, "machina", "status"), "unproven", "the test pod has not started yet")
}

func TestAClosedKubeletPortIsNamedAndHoldsNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	on(t, h, `nft add table inet wall; nft add chain inet wall in '{ type filter hook input priority 0; }'; nft add rule inet wall in tcp dport 10250 drop`)
	m := machineFor(h)
	create(t, m)
	awaitSettled(t, m)
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonKubeletUnreachable), "port 10250")
	expect.Contains(t, run(t, "machina", "status"), "port 10250")

	on(t, h, "nft delete table inet wall")
	run(t, "machina", "retry", m.Name)
	awaitReason(t, m, v1alpha3.ReasonPodStarted)
	equal(t, "the message", m.Status.Message, "")
	awaitNoPodOf(t, m)
}

// awaitWarning has the host inspected.
func awaitWarning(t *testing.T, m *machine, parts ...string) {
	t.Helper()
	run(t, "machina", "retry", m.Name)
	await(t, m, "warning of "+parts[0], func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, parts[0]) })
	expect.Contains(t, m.Status.Message, parts...)
}

func TestAnInspectionChecksWhatIsInForce(t *testing.T) {
	t.Parallel()
	h := r.TestHost(t, lab.HostOptions{SecondNIC: true})
	on(t, h, "mkdir -p /var/lib/containerd /var/lib/disk; mount --bind /var/lib/disk /var/lib/containerd; ip address add fd00::7/64 dev eth1 nodad")
	m := machineFor(h)
	m.Spec.NodeIP = lab.SecondSubnet + ",fd00::/64"
	create(t, m)
	awaitVerified(t, m)
	addresses := func() string {
		return run(t, "kubectl", "get", "node", m.Name, "-o", `jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)
	}
	equal(t, "the Node's addresses", addresses(), h.SecondIP+" fd00::7")

	moved := strings.Replace(h.SecondIP, ".0.", ".200.", 1)
	on(t, h, `ip address del "$1/16" dev eth1; ip address add "$2/16" dev eth1`, h.SecondIP, moved)
	run(t, "machina", "retry", m.Name)
	eventually(t, func(context.Context) error {
		return expect.That(addresses() == moved+" fd00::7", "the Node has %s", addresses())
	})
	runsPods(t, m) // the log comes from the new address, under a new certificate
	kubelet, containerd := services(t, h)

	on(t, h, "echo 'net.ipv4.ip_forward = 0' > /etc/sysctl.d/99-hardening.conf; sysctl -qw net.ipv4.ip_forward=0")
	awaitWarning(t, m, "/etc/sysctl.d/99-hardening.conf", "net.ipv4.ip_forward")
	equal(t, "forwarding", on(t, h, "cat /proc/sys/net/ipv4/ip_forward"), "1")

	on(t, h, `mkdir -p /run/systemd/resolve; echo 'nameserver 192.0.2.53' > /run/systemd/resolve/resolv.conf
		mv /etc/resolv.conf /root; echo 'nameserver 127.0.0.53' > /etc/resolv.conf`)
	awaitWarning(t, m, "the host's resolver has changed", "/run/systemd/resolve/resolv.conf")

	// This is what Spegel does at its start.
	on(t, h, "cd /etc/containerd/certs.d; mkdir _backup; mv "+lab.RegistryName+" _backup")
	awaitWarning(t, m, "Spegel", "runtime.registryMirrors")
	awaitReason(t, m, v1alpha3.ReasonNotInForce)
	on(t, h, "test ! -e /etc/containerd/certs.d/"+lab.RegistryName)

	on(t, h, "umount --lazy /var/lib/containerd")
	awaitWarning(t, m, "/var/lib/containerd was a mount")

	on(t, h, `rm /etc/sysctl.d/99-hardening.conf; mv /root/resolv.conf /etc; mount --bind /var/lib/disk /var/lib/containerd
		cd /etc/containerd/certs.d; mv _backup/* .; rmdir _backup`)
	run(t, "machina", "retry", m.Name)
	await(t, m, "without a warning", func(s v1alpha3.MachineStatus) bool { return s.Message == "" })
	k, c := services(t, h)
	equal(t, "the services' runs", k+c, kubelet+containerd)
}

func TestASmallHostIsWarnedAndAHookMayRunAptBesideNeedrestart(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	expect.NoError(t, h.InstallNeedrestart(t.Context()))
	on(t, h, `echo '$nrconf{restart} = "a";' > /etc/needrestart/conf.d/auto.conf
		mkdir -p /root/empty/DEBIAN; printf 'Package: empty\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' > /root/empty/DEBIAN/control
		dpkg-deb --build /root/empty; for program in getconf nft iptables; do mv "$(command -v $program)" /root; done`)
	// Under the hook, libc is replaced as by an upgrade, so needrestart finds the job's shell out of date.
	const upgrade = `echo began >> /root/hook; for libc in /usr/lib/*/libc.so.6; do cp -p $libc $libc.new; mv $libc.new $libc; done
		DEBIAN_FRONTEND=noninteractive apt-get install --yes --reinstall /root/empty.deb && mv /root/iptables /usr/sbin && echo ended >> /root/hook`
	m := machineFor(h)
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "apt", v1alpha3.BeforeJoin, upgrade)}
	create(t, m)
	awaitVerified(t, m)
	equal(t, "the hook", on(t, h, "cat /root/hook"), "began\nended")
	expect.Contains(t, run(t, "machina", "logs", m.Name), "needrestart is suspended")
	awaitEvent(t, m.Name, `HostWarning: \[PacketFilter\]`)
}
