package e2e

import (
	"context"
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

// installStockContainerd sets it up as a package does, apart from the lab's images. Its cgroup driver is cgroupfs.
func installStockContainerd(t *testing.T, h *lab.Host) {
	t.Helper()
	for component, version := range map[lab.Component]string{lab.Containerd: lab.ContainerdVersion, lab.Runc: lab.RuncVersion, lab.CNIPlugins: lab.CNIPluginsVersion} {
		on(t, h, `curl -fsS -o "/root/$1" "$2"`, string(component), r.Mirror.URL+"/"+component.Path(version))
	}
	expect.NoError(t, h.WriteFile(t.Context(), "/etc/containerd/config.toml", `version = 3
imports = ['/etc/containerd/conf.d/*.toml']
[plugins.'io.containerd.cri.v1.images']
pinned_images.sandbox = '`+lab.SandboxImage+`'
registry.config_path = '/etc/containerd/certs.d'
`, 0o644))
	expect.NoError(t, h.WriteFile(t.Context(), "/etc/containerd/certs.d/"+lab.RegistryName+"/hosts.toml", "[host.'http://"+lab.RegistryAddress+"']\n", 0o644))
	on(t, h, `tar -C /usr/local -xzf /root/containerd; install /root/runc /usr/local/bin; mkdir -p /opt/cni/bin; tar -C /opt/cni/bin -xzf /root/cni-plugins
		printf '[Service]\nType=notify\nDelegate=yes\nKillMode=process\nExecStart=/usr/local/bin/containerd\n' > /lib/systemd/system/containerd.service
		systemctl start containerd`)
}

// daemonOn runs a pod that no drain evicts.
func daemonOn(t *testing.T, m *machine) {
	t.Helper()
	labels := map[string]string{"daemon": m.Name}
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: m.Name}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: sleeper()},
	}}
	set.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: m.NodeName()}
	create(t, set)
	eventually(t, func(ctx context.Context) error {
		return errors.Join(refresh(ctx, set), expect.That(set.Status.NumberReady == 1, "the DaemonSet has no Ready pod"))
	})
}

func TestTheHostsOwnRuntimeIsUsedWithItsCgroupDriverAndLeftWithoutPods(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	installStockContainerd(t, h)
	_, containerd := services(t, h)
	config := on(t, h, "cat /etc/containerd/config.toml")

	m := machineFor(h)
	create(t, m)
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonPreflightFailed), "runtime.useExisting")
	edit(t, m, func() { m.Spec.Kubernetes.Runtime = v1alpha3.Runtime{UseExisting: true} })
	awaitVerified(t, m)
	equal(t, "what was installed", on(t, h, "ls /opt/machina"), "kubelet")
	expect.Contains(t, on(t, h, "cat /etc/machina/kubelet.yaml"), `"cgroupDriver": "cgroupfs"`)
	daemonOn(t, m)

	remove(t, m)
	_, after := services(t, h)
	equal(t, "containerd's run", after, containerd)
	equal(t, "its config", on(t, h, "cat /etc/containerd/config.toml"), config)
	equal(t, "pods that are left", on(t, h, "pgrep -x sleep || true; ctr --namespace k8s.io containers list --quiet 2>/dev/null"), "")
	on(t, h, "systemctl is-active containerd; test -d /var/lib/containerd/io.containerd.content.v1.content; test ! -e /opt/machina")
}

func TestToolsFindTheRuntimeAndTheirEditsLastThroughARepairAndAnUpgrade(t *testing.T) {
	t.Parallel()
	// No other test's release has crictl.
	kubelet, err := r.Mirror.Read(lab.Kubelet, lab.OldKubernetesVersion)
	expect.NoError(t, errors.Join(err, r.Mirror.Add(lab.Kubelet, "1.32.99", kubelet), r.PublishCrictl(t.Context(), "1.32.0")))
	h := newHost(t)
	expect.NoError(t, h.Install(t.Context(), lab.NvidiaCTK))
	expect.NoError(t, h.WriteFile(t.Context(), "/opt/cni/bin/vlan", "theirs", 0o755))
	m := machineFor(h)
	m.Spec.Kubernetes.Version = "v1.32.99"
	create(t, m)
	awaitVerified(t, m)

	expect.Contains(t, on(t, h, "containerd config dump"), "SystemdCgroup = true", lab.SandboxImage)
	expect.Contains(t, on(t, h, "ctr --namespace k8s.io images list --quiet"), lab.SandboxImage)
	equal(t, "crictl", on(t, h, "crictl version 2>&1 | grep -c -e 'RuntimeName:  containerd' -e WARN -e level="), "1")
	equal(t, "kubelet's config", on(t, h, "stat -c %a /etc/machina/kubelet.yaml"), "600")
	equal(t, "plugins", on(t, h, "stat -c %F /opt/cni/bin/bridge; cat /opt/cni/bin/vlan"), "regular file\ntheirs")
	equal(t, "the limit on open files", on(t, h, "systemctl show --value -p LimitNOFILESoft containerd"), "1048576")

	// NVIDIA's toolkit writes a drop-in, and Kata's installer appends to the usual file.
	standIn(t, h, "nvidia-container-runtime", `echo run >> /root/nvidia; exec /usr/local/bin/runc "$@"`)
	on(t, h, `nvidia-ctk runtime configure --runtime=containerd --nvidia-runtime-path=/usr/local/bin/nvidia-container-runtime
		printf '%s\n' "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.appended]" "runtime_type = 'io.containerd.runc.v2'" \
			options.SystemdCgroup=true >> /etc/containerd/config.toml
		systemctl restart containerd`)
	edited := on(t, h, "cat /etc/containerd/config.toml")
	for _, handler := range []string{"nvidia", "appended"} {
		create(t, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: handler}, Handler: handler})
	}
	handlersWork := func() {
		t.Helper()
		on(t, h, "rm -f /root/nvidia")
		for _, handler := range []string{"nvidia", "appended"} {
			pod := keepPodOn(t, m, func(spec *corev1.PodSpec) { spec.RuntimeClassName = &handler })
			// runc takes the name for a path, if it is not told that the driver is systemd.
			on(t, h, `grep -E '^[0-9]+:(memory|):' "/proc/$(crictl inspect -o go-template --template '{{.info.pid}}' "${1#*://}")/cgroup" |
				tee /dev/stderr | grep -qE "/kubepods\.slice/.*/cri-containerd-${1#*://}\.scope$"`, pod.Status.ContainerStatuses[0].ContainerID)
		}
		on(t, h, "test -s /root/nvidia")
	}
	handlersWork()

	on(t, h, "echo '# edited' >> /etc/machina/containerd.toml; chmod 644 /etc/machina/kubelet.yaml")
	run(t, "machina", "retry", m.Name)
	awaitEvent(t, m.Name, "Repaired: .*containerd.toml was changed")
	equal(t, "kubelet's config", on(t, h, "stat -c %a /etc/machina/kubelet.yaml"), "600")
	handlersWork()

	edit(t, m, func() { m.Spec.Kubernetes.Version = newVersion })
	awaitVerified(t, m)
	handlersWork()

	remove(t, m)
	equal(t, "what is left", on(t, h, "ls -m /usr/local/bin; ls /opt/cni/bin; test ! -e /etc/crictl.yaml; test ! -e /etc/machina"), "nvidia-container-runtime, nvidia-ctk\nvlan")
	equal(t, "the edited config", on(t, h, "cat /etc/containerd/config.toml"), edited)
}
