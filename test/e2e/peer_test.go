package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

// peerPort is not the default, to show that the key counts.
const peerPort = "7070"

func peerConfig() string {
	return "artifacts: {delivery: Peer, peerPort: " + peerPort + ", mirror: " + r.Mirror.URL + ", cacheDir: " + r.CacheDir() + "}"
}

// member is a host and its Machine. It is proven by its programs and its Node, which is cheaper than a pod.
type member struct {
	*lab.Host
	m *machine
}

func newMember(t *testing.T, options lab.HostOptions) member {
	h := r.TestHost(t, options)
	m := machineFor(h)
	m.Spec.Kubernetes.Verify.Skip = true
	return member{h, m}
}

// installed waits for a right install, and returns the Machine's log.
func (h member) installed(t *testing.T) string {
	t.Helper()
	awaitSettled(t, h.m)
	programs := on(t, h.Host, `cd /opt/machina; for program in */current/*; do
		echo "${program%%/*}-$(readlink "${program%/*}") ${program##*/} $(cksum <"$program")"; done`)
	expect.Contains(t, programs, " kubelet ", " containerd ", " runc ", " bridge ")
	for line := range strings.Lines(programs) {
		fields := strings.Fields(line)
		cached, _ := filepath.Glob(filepath.Join(r.CacheDir(), fields[0]+"-*", fields[1]))
		equal(t, "copies of "+fields[1]+" in the cache", len(cached), 1)
		want, err := exec.CommandContext(t.Context(), "cksum", cached[0]).Output()
		expect.NoError(t, err)
		equal(t, h.Name+"'s "+fields[1], strings.Join(fields[2:], " ")+" "+cached[0]+"\n", string(want))
	}
	equal(t, "partial files", on(t, h.Host, "find /opt/machina -name '.part*'"), "")
	return run(t, "machina", "logs", h.Name)
}

func servesNothing(t *testing.T, hosts ...member) {
	t.Helper()
	for _, h := range hosts {
		eventually(t, func(ctx context.Context) error {
			left, err := h.Run(ctx, `ss -Htln "sport = :$1"; systemctl list-units --all --no-legend 'machina-peer*'; find /run/machina* /run/systemd -name 'machina-peer*'`, peerPort)
			return expect.That(err == nil && left == "", "%s still has %s (%v)", h.Name, left, err)
		})
	}
}

// wantOneCopy waits for hosts that join at the same time, and checks that the controller sent them to one.
func wantOneCopy(t *testing.T, hosts ...member) {
	t.Helper()
	var logs string
	for _, h := range hosts {
		logs += h.installed(t)
	}
	if pushes := strings.Count(logs, "MiB on the wire"); pushes != 1 {
		t.Fatalf("%d pushes, want 1:\n%s", pushes, logs)
	}
	servesNothing(t, hosts...)
}

const inMidFile = "find /opt/machina -name '.part.*' -size +100k 2>/dev/null | grep -q ."

func TestPeersShareOneCopyAndAnyTroubleEndsInARightInstall(t *testing.T) {
	start := reconfigure(t, peerConfig())
	peer, bastion, paused := newMember(t, lab.HostOptions{}), newMember(t, lab.HostOptions{}), newMember(t, lab.HostOptions{})
	rack := []member{peer, bastion, paused}
	for _, h := range rack {
		cleanUp(t, h.m)
	}
	// Each case leaves the hosts as the next needs them.
	step := func(name string, do func(*testing.T)) {
		if !t.Run(name, do) {
			t.FailNow()
		}
	}

	step("hosts that join at once share a copy, and do not wait for a slow one that came first", func(t *testing.T) {
		slow := newMember(t, lab.HostOptions{})
		expect.NoError(t, slow.ShapeLink(t.Context(), lab.LinkShape{BitsPerSecond: 1e6}))
		slow.m.Spec.Kubernetes.Version = lab.OldKubernetesVersion
		create(t, slow.m)
		awaitOn(t, slow.Host, inMidFile)
		for _, h := range rack {
			h.m.Spec.Kubernetes.Version = lab.OldKubernetesVersion
			expect.NoError(t, r.Client.Create(t.Context(), h.m))
		}
		wantOneCopy(t, rack...)
		equal(t, "kubelets on the slow host", on(t, slow.Host, "find /opt/machina -type f -name kubelet"), "")
	})

	step("an upgrade shares a copy", func(t *testing.T) {
		// The log of the switch replaces that of the delivery, so the link has to tell.
		before, err := r.UplinkBytes(t.Context())
		expect.NoError(t, err)
		for _, h := range rack {
			edit(t, h.m, func() { h.m.Spec.Kubernetes.Version = lab.KubernetesVersion })
		}
		for _, h := range rack {
			h.installed(t)
			equal(t, "version", h.m.Status.KubernetesVersion, "v"+lab.KubernetesVersion)
		}
		after, err := r.UplinkBytes(t.Context())
		expect.NoError(t, err)
		zipped, _ := filepath.Glob(filepath.Join(r.CacheDir(), "kubelet-"+lab.KubernetesVersion+"-*", ".kubelet.gz"))
		equal(t, "compressed kubelets in the cache", len(zipped), 1)
		info, err := os.Stat(zipped[0])
		expect.NoError(t, err)
		equal(t, "copies on the link", (after-before)/info.Size(), 1)
		servesNothing(t, rack...)
	})

	step("two sites that use the same subnet", func(t *testing.T) {
		inSubnet := func(options lab.HostOptions, card string, number int) member {
			h := newMember(t, options)
			h.m.Spec.NodeIP = fmt.Sprintf("192.168.77.%d", number)
			on(t, h.Host, `[[ $2 == eth0 ]] || ip link add "$2" up type bridge; ip address add "$1/24" dev "$2"`, h.m.Spec.NodeIP, card)
			if options.Behind != nil {
				h.m.Spec.SSH.Bastion = &v1alpha3.Bastion{Login: rig.Login(options.Behind.IP)}
			}
			return h
		}
		hidden := lab.HostOptions{Behind: bastion.Host}
		here := []member{inSubnet(lab.HostOptions{}, "eth0", 10), inSubnet(lab.HostOptions{}, "eth0", 11)}
		there := []member{inSubnet(hidden, "eth0", 11), inSubnet(hidden, "eth0", 12)}
		for _, h := range slices.Concat(here, there) {
			create(t, h.m)
		}
		wantOneCopy(t, here...)
		wantOneCopy(t, there...)

		// With no router on its card, nothing tells this one that those hosts are elsewhere.
		for _, h := range append(there, here[1]) {
			edit(t, h.m, func() { h.m.Spec.Paused = true })
		}
		alone := inSubnet(lab.HostOptions{}, "island", 13)
		create(t, alone.m)
		expect.Contains(t, alone.installed(t), "not using the peer "+here[0].Name+": it cannot be reached", "on the wire")
		servesNothing(t, here[0], alone)
	})

	// From here on, one peer is all there is.
	for _, h := range []member{bastion, paused} {
		edit(t, h.m, func() { h.m.Spec.Paused = true })
		await(t, h.m, "paused", func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, "paused") })
	}
	pausedLogins := logins(t, paused.Host)
	kubelet, containerd := services(t, peer.Host)
	joinReceiver := func(t *testing.T) member {
		h := newMember(t, lab.HostOptions{})
		create(t, h.m)
		return h
	}
	// It takes many seconds to send a release at this rate, which a receiver still accepts.
	throttled := lab.LinkShape{BitsPerSecond: 50e6}

	step("a peer that serves wrong bytes", func(t *testing.T) {
		const program = "/opt/machina/cni-plugins/current/bridge"
		on(t, peer.Host, `cp -p "$1" /root/bridge; printf wrong | dd of="$1" bs=1 seek=1000 conv=notrunc`, program)
		h := joinReceiver(t)
		expect.Contains(t, h.installed(t), "from the peer "+peer.Name, "wrong checksum", "on the wire")
		servesNothing(t, peer, h)
		on(t, peer.Host, `cp -p /root/bridge "$1"`, program)
	})

	step("a peer that a firewall hides", func(t *testing.T) {
		on(t, peer.Host, `nft "add table inet hide; add chain inet hide in { type filter hook input priority 0; }; add rule inet hide in tcp dport $1 drop"`, peerPort)
		h := joinReceiver(t)
		expect.Contains(t, h.installed(t), "not using the peer "+peer.Name+": it cannot be reached", "on the wire")
		servesNothing(t, peer, h)
		on(t, peer.Host, "nft delete table inet hide")
	})

	step("a controller that is killed in mid-transfer", func(t *testing.T) {
		expect.NoError(t, peer.ShapeLink(t.Context(), throttled))
		h := joinReceiver(t)
		awaitOn(t, h.Host, inMidFile)
		equal(t, "what another host is sent", on(t, bastion.Host, `exec <"/dev/tcp/$1/$2"; wc -c`, peer.IP, peerPort), "0")
		equal(t, "the sender's user", on(t, peer.Host, `pgrep -f '^/bin/sh /run/machina-peer/send' | xargs ps -o user= -p | sort -u`), "nobody")
		controller.Kill()
		servesNothing(t, peer)
		expect.NoError(t, peer.ShapeLink(t.Context(), lab.LinkShape{}))

		// The new one knows the peer only from its status.
		start()
		log := h.installed(t)
		expect.Contains(t, log, "from the peer "+peer.Name)
		expect.Lacks(t, log, "on the wire")
		servesNothing(t, peer, h)
	})

	k, c := services(t, peer.Host)
	equal(t, "the runs of the peer's services", k+c, kubelet+containerd)

	step("a peer that dies in mid-file", func(t *testing.T) {
		expect.NoError(t, peer.ShapeLink(t.Context(), throttled))
		h := joinReceiver(t)
		awaitOn(t, h.Host, inMidFile)
		expect.NoError(t, peer.PowerOff())
		expect.Contains(t, h.installed(t), "not using the peer "+peer.Name+": it stopped sending", "on the wire")
		servesNothing(t, h)
		runsPods(t, h.m)
	})
	equal(t, "logins to the paused host", logins(t, paused.Host), pausedLogins)
}
