package e2e

import (
	"context"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

func withKubeletFields(m *machine, fields string) {
	m.Spec.Kubernetes.KubeletConfig.Raw = []byte(strings.TrimSuffix(lab.KubeletConfig, "}") + "," + fields + "}")
}

// fill writes more than fits on the state's small disk, and no more than that.
const fill = "head -c 2M /dev/zero > /var/lib/machina/filler 2>/dev/null || true"

// fillStateDisk moves machina's state to a small disk, and fills that.
const fillStateDisk = `cp -a /var/lib/machina /root/state; mount -t tmpfs -o size=1m,mode=700 tmpfs /var/lib/machina
	cp -a /root/state/. /var/lib/machina; ` + fill

func TestAChangeThatCouldNotEndWellIsRefusedBeforeTheDrain(t *testing.T) {
	t.Parallel()
	h, m := join(t)
	clean := newHost(t)
	pod, declared := keepPodOn(t, m), *m.Spec.DeepCopy()
	node := nodeOf(t, m).UID
	kubelet, containerd := services(t, h)
	expired := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootstrap-token-old123"}, Type: corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": "old123", "token-secret": "0000000000000000", "usage-bootstrap-authentication": "true", "expiration": "2020-01-01T00:00:00Z"},
	}
	create(t, expired)
	reboot, repave := func() { m.Spec.Operations.RebootCounter++ }, func() { m.Spec.Operations.RepaveCounter++ }
	toCleanHost := func() {
		m.Spec.SSH.Host, m.Spec.SSH.HostKeys = clean.IP, []string{ssh.FingerprintSHA256(clean.HostKeys[0])}
	}
	const dropIn = "/etc/containerd/conf.d/broken.toml"

	for _, c := range []struct {
		name, harm, mend string
		ask              []func()
		says             string
	}{
		{"a reboot while sshd is stopped", "systemctl stop ssh", "systemctl start ssh", []func(){reboot}, h.IP + ":22"},
		{
			"a repave of a host that another Machine owns", `cp /var/lib/machina/record.json /root; sed -i 's/"machine":"/&another-/' /var/lib/machina/record.json`,
			"cp /root/record.json /var/lib/machina", []func(){repave}, "already has an owner",
		},
		{"a repave whose hook is gone", "", "", []func(){repave, func() {
			m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{{Name: "gone", When: v1alpha3.AfterJoin, ConfigMapRef: v1alpha3.ConfigMapKeyRef{Name: "deleted", Key: "run"}}}
		}}, "deleted does not exist"},
		{"a repave whose token has expired", "", "", []func(){repave, func() {
			m.Spec.Kubernetes.BootstrapTokenRef = &v1alpha3.BootstrapTokenRef{Name: expired.Name}
		}}, expired.Name}, // the cluster may have cleaned it away already
		{"a repave that preflight would stop", "cp /bin/true /lib/systemd/system/k3s.service", "rm /lib/systemd/system/k3s.service", []func(){repave}, "[ExistingKubelet]"},
		{"a repave at the address of a clean host", "", "", []func(){repave, toCleanHost}, "it is another host"},
		{"a new pause image beside broken TOML", "mkdir -p /etc/containerd/conf.d; echo '[plugins' > " + dropIn, "rm " + dropIn, []func(){func() {
			m.Spec.Kubernetes.Runtime.SandboxImage += "-2"
		}}, "cannot load " + dropIn},
		{"a setting that kubelet refuses", "", "", []func(){func() { withKubeletFields(m, `"oomScoreAdj":5000`) }}, "oomScoreAdj"},
		{"an upgrade while /opt is read-only", "mount --bind -o ro /opt /opt", "umount --lazy /opt", []func(){func() { m.Spec.Kubernetes.Version = oldVersion }}, "Read-only file system"},
		{"a reboot while the state's disk is full", fillStateDisk, "rm /var/lib/machina/filler", []func(){reboot}, "No space left"},
	} {
		t.Log(c.name)
		on(t, h, c.harm)
		edit(t, m, func() {
			for _, ask := range c.ask {
				ask()
			}
		})
		await(t, m, "refused with "+c.says, func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, c.says) })
		t.Log(m.Status.Message)
		equal(t, "phase", m.Status.Phase, v1alpha3.PhaseReady)
		equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)
		stillRuns(t, pod)
		edit(t, m, func() { m.Spec = *declared.DeepCopy() })
		on(t, h, c.mend)
		run(t, "machina", "retry", m.Name)
		awaitSettled(t, m)
	}
	k, c := services(t, h)
	equal(t, "the services' runs", k+c, kubelet+containerd)

	edit(t, m, toCleanHost)
	expect.NoError(t, r.Client.Delete(t.Context(), m))
	await(t, m, "refused", func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, "it is another host") })
	equal(t, "the Node", nodeOf(t, m).UID, node)
	stillRuns(t, pod)

	// A reset needs no free space.
	on(t, h, fill)
	edit(t, m, func() { m.Spec = declared })
	eventually(t, func(ctx context.Context) error { return isGone(ctx, m) })
	equal(t, "what is left", on(t, h, "test ! -e /opt/machina; ls -A /var/lib/machina"), "filler")
}

func TestANodeWhoseLastHookFailsGetsTheUsualUpdateOrNone(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	m := machineFor(h)
	m.Spec.Kubernetes.Version = oldVersion
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "last", v1alpha3.AfterJoin, "echo run >> /root/runs; test -e /root/mended")}
	create(t, m)
	awaitReason(t, m, v1alpha3.ReasonStepFailed)
	pod := keepPodOn(t, m)
	kubelet, _ := services(t, h)

	edit(t, m, func() { m.Spec.Kubernetes.Version = newVersion })
	await(t, m, "failed again", func(s v1alpha3.MachineStatus) bool { return s.Attempts == 2 })
	now, _ := services(t, h)
	equal(t, "kubelet's run", now, kubelet)
	stillRuns(t, pod)

	on(t, h, "touch /root/mended")
	run(t, "machina", "retry", m.Name)
	await(t, m, "upgraded", func(s v1alpha3.MachineStatus) bool {
		return s.Phase == v1alpha3.PhaseReady && s.KubernetesVersion == newVersion
	})
	expect.NoError(t, isGone(t.Context(), pod))
	awaitEvent(t, m.Name, "starting a change: Upgrade")
}

func TestAPolicyThatKubeletKeepsACheckpointOfIsDrainedForAndLands(t *testing.T) {
	t.Parallel()
	h, m := join(t)
	// This pod comes back to the node whatever is done to keep it off.
	run(t, "kubectl", "create", "deployment", "tolerant", "--image", lab.BusyboxImage, "--replicas=0")
	t.Cleanup(func() { _ = r.Command(context.Background(), "kubectl", "delete", "deployment", "tolerant").Run() }) // the lab goes anyway
	run(t, "kubectl", "patch", "deployment", "tolerant", "--patch", `{"spec":{"replicas":1,"template":{"spec":{"terminationGracePeriodSeconds":1,
		"tolerations":[{"operator":"Exists"}],"nodeSelector":{"kubernetes.io/hostname":"`+m.Name+`"}}}}}`)
	run(t, "kubectl", "rollout", "status", "deployment/tolerant", "--timeout=170s")

	for _, policy := range []string{"static", "none"} {
		pod := keepPodOn(t, m)
		edit(t, m, func() { withKubeletFields(m, `"reservedSystemCPUs":"0","cpuManagerPolicy":"`+policy+`"`) })
		await(t, m, "updated", func(s v1alpha3.MachineStatus) bool {
			equal(t, "rolledBack", s.RolledBack, nil)
			return s.Phase == v1alpha3.PhaseReady && s.SettingsVersion == s.ObservedSettingsVersion
		})
		expect.Contains(t, on(t, h, "cat /var/lib/kubelet/cpu_manager_state"), `"policyName":"`+policy+`"`)
		expect.NoError(t, isGone(t.Context(), pod))
	}
}

func TestADiskThatAHookMountsKeepsItsDataAndTheListOfFilesIsSyncedFirst(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	standIn(t, h, "sync", `echo "$* $(ls /etc/systemd/system/kubelet.service 2>/dev/null)" >> /root/syncs`)
	on(t, h, `mkdir -p /srv/disk/io.containerd.theirs /srv/late; echo precious | tee /srv/disk/data /srv/disk/io.containerd.theirs/data > /srv/late/data`)
	m := machineFor(h)
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{
		hook(t, "disk", v1alpha3.BeforeJoin, "mkdir -p /var/lib/containerd; mount -t tmpfs -o size=200m tmpfs /var/lib/containerd; cp -a /srv/disk/. /var/lib/containerd"),
		hook(t, "late", v1alpha3.AfterJoin, "mkdir -p /var/lib/cni; mount --bind /srv/late /var/lib/cni"),
	}
	create(t, m)
	awaitSettled(t, m)
	syncs := on(t, h, "cat /root/syncs")
	equal(t, "syncs without -d", on(t, h, "grep -cv '^-d ' /root/syncs || true"), "0")
	expect.Contains(t, syncs, "-d /var/lib/machina/files /var/lib/machina/directories \n")

	remove(t, m)
	equal(t, "what is on the disks", on(t, h, "cd /var/lib; find containerd cni -type f | sort"), "cni/data\ncontainerd/data\ncontainerd/io.containerd.theirs/data")
}
