package e2e

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

// readerUnit shows what it read when it started, and exits soon after if that is bad.
const readerUnit = `[Service]
ExecStart=/bin/sh -c 'cp /etc/reader.conf /run/read; sleep 0.3; ! grep -q bad /run/read && exec sleep 1d'
[Install]
WantedBy=multi-user.target
`

func configMap(t *testing.T, data map[string]string) *corev1.ConfigMap {
	t.Helper()
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, GenerateName: "files-"}, Data: data}
	create(t, cm)
	return cm
}

func fileFrom(cm *corev1.ConfigMap, key, path string, restart ...string) v1alpha3.HostFile {
	return v1alpha3.HostFile{Path: path, ConfigMapRef: &v1alpha3.KeyRef{Name: cm.Name, Key: key}, Restart: restart}
}

// undisturbed starts a pod on each member. What it returns checks that they still run.
func (k *rack) undisturbed() (check func()) {
	var pods []*corev1.Pod
	for _, m := range k.machines {
		pods = append(pods, keepPodOn(k.T, m))
	}
	return func() {
		k.Helper()
		for _, pod := range pods {
			stillRuns(k.T, pod)
		}
	}
}

// onEach waits until the script succeeds on every host, and the pool has settled.
func (k *rack) onEach(script string) {
	k.Helper()
	for _, m := range k.machines {
		awaitOn(k.T, k.hosts[m.Name], script)
	}
	for _, m := range k.machines {
		awaitSettled(k.T, m)
	}
}

func (k *rack) serviceRuns() (runs string) {
	for _, m := range k.machines {
		kubelet, containerd := services(k.T, k.hosts[m.Name])
		runs += kubelet + containerd
	}
	return runs
}

func TestASysctlAndFilesArriveFollowTheirSourceAreRepairedAndLeaveTheHostAsItWas(t *testing.T) {
	t.Parallel()
	k := newRack(t, "tuned", 2)
	for _, h := range k.hosts {
		expect.NoError(t, h.WriteFile(t.Context(), "/etc/systemd/system/reader.service", readerUnit, 0o644))
		on(t, h, `echo own >/etc/reader.conf; chmod 640 /etc/reader.conf; systemctl enable --quiet --now reader
			echo precious >/root/victim; ln -s /root/victim /etc/planted; mkdir /etc/app; echo theirs >/etc/app/conf
			echo net.core.somaxconn=555 >/etc/sysctl.d/zzz-theirs.conf; sysctl -qw net.core.somaxconn=555`)
		awaitOn(t, h, "test -s /run/read")
	}
	first := k.hosts[k.machines[0].Name]
	const state = `find /etc -printf '%p %y %m\n' | sort; find /etc /root/victim -type f -exec sha256sum {} + | sort; cat /run/read /proc/sys/net/core/somaxconn`
	before, runs, podsRun := on(t, first, state), k.serviceRuns(), k.undisturbed()
	disruptions := watchDisruptions(t, k.labels)

	const awkward = "one $(reboot) 'q' \\n\r\nEOF\n\n"
	files, token := configMap(t, map[string]string{"reader": awkward}), secret(t, map[string]string{"token": "s3cret-of-the-site"})
	declared := v1alpha3.HostSettings{Sysctls: map[string]string{"net.core.somaxconn": "7777"}, Files: []v1alpha3.HostFile{
		fileFrom(files, "reader", "/etc/reader.conf", "reader"), fileFrom(files, "reader", "/etc/planted"), fileFrom(files, "reader", "/etc/app/conf"),
		{Path: "/etc/site/token", SecretRef: &v1alpha3.KeyRef{Name: token.Name, Key: "token"}},
	}}
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Host = declared })
	const inForce = `grep -qx 7777 /proc/sys/net/core/somaxconn && cmp /etc/reader.conf /run/read && test "$(stat -c %a /etc/site/token)" = 600`
	k.onEach(inForce)
	text, err := first.ReadFile(t.Context(), "/run/read")
	expect.NoError(t, err)
	equal(t, "what the unit read", text, awkward)
	equal(t, "what the link pointed at", on(t, first, "cat /root/victim"), "precious")

	edit(t, files, func() { files.Data["reader"] = "two" })
	k.onEach("grep -qx two /run/read")

	on(t, first, "echo mine >/etc/reader.conf; systemctl restart reader; rm /etc/site/token; sysctl -qw net.core.somaxconn=1")
	run(t, "machina", "retry", first.Name)
	awaitEvent(t, first.Name, "Repaired: .*net.core.somaxconn was not 7777")
	k.onEach(inForce + " && grep -qx two /run/read")

	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Host = v1alpha3.HostSettings{}
	})
	k.onEach("grep -qx own /run/read")
	sameFiles(t, before, on(t, first, state))
	equal(t, "the runs of kubelet and containerd", k.serviceRuns(), runs)
	podsRun()
	most, _ := disruptions()
	equal(t, "the most changed at once", most, 1)

	// A join brings them too, a reboot keeps them, and a reset takes them away.
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Host = declared })
	k.onEach(inForce)
	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Hooks = []v1alpha3.Hook{hook(t, "late", v1alpha3.AfterJoin, "true")}
	})
	expect.Contains(t, awaitReason(t, k.machines[0], v1alpha3.ReasonNotInForce), "have not run here", "late")
	run(t, "machina", "repave", first.Name, "--wait")
	on(t, first, inForce)
	awaitSettled(t, k.machines[0])
	expect.Lacks(t, k.machines[0].Status.Message, "have not run here")
	run(t, "machina", "reboot", first.Name, "--wait")
	on(t, first, inForce)
	expect.Lacks(t, run(t, "machina", "logs", first.Name)+run(t, "kubectl", "get", "mach", first.Name, "-o", "yaml"), "s3cret-of-the-site")
	on(t, first, "rm -r /etc/app")
	remove(t, k.pool)
	equal(t, "a file whose folder had gone", on(t, first, "cat /etc/app/conf"), "theirs")
	equal(t, "what is left", on(t, first, "cat /run/read /proc/sys/net/core/somaxconn; stat -c %a /etc/reader.conf; readlink /etc/planted; ls -d /etc/site /etc/sysctl.d/*machina* 2>/dev/null || true"), "own\n555\n640\n/root/victim")
}

func TestABadFileStopsAtTheFirstNodeAndOneThatLocksMachinaOutIsUndoneByTheHost(t *testing.T) {
	t.Parallel()
	k := newRack(t, "guarded", 2, func(s *v1alpha3.MachinePoolSpec) { s.Strategy.MaxUnavailable = new(intstr.FromInt32(2)) })
	for _, h := range k.hosts {
		expect.NoError(t, h.WriteFile(t.Context(), "/etc/systemd/system/reader.service", readerUnit, 0o644))
		on(t, h, "echo own >/etc/reader.conf; systemctl start reader")
		awaitOn(t, h, "test -s /run/read")
	}
	const state = "cat /run/read /etc/reader.conf /etc/ssh/sshd_config; systemctl is-active reader ssh"
	before, podsRun := on(t, k.hosts[k.machines[0].Name], state), k.undisturbed()
	files := configMap(t, map[string]string{"bad": "bad", "typo": "PermitRootLogn yes\n", "locked": "PermitRootLogin no\n"})

	for _, c := range []struct {
		file v1alpha3.HostFile
		says string
	}{
		{fileFrom(files, "bad", "/etc/reader.conf", "reader"), "reader did not come back"},
		{fileFrom(files, "typo", "/etc/ssh/sshd_config", "ssh"), "ssh did not come back"},
		{fileFrom(files, "locked", "/etc/ssh/sshd_config"), "the host undid it"},
	} {
		disruptions := watchDisruptions(t, k.labels)
		k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Host.Files = []v1alpha3.HostFile{c.file} })
		var tried, other *machine
		eventually(t, func(context.Context) error {
			tried, other = k.awaitRollBack()
			return expect.That(strings.Contains(tried.Status.Message, c.says), "%s says: %s", tried.Name, tried.Status.Message)
		})
		expect.Contains(t, awaitReason(t, other, v1alpha3.ReasonRolledBack), "broke Machine "+tried.Name)
		_, touched := disruptions()
		equal(t, "members touched", len(touched), 1)
		awaitOn(t, k.hosts[tried.Name], "test -s /run/read")
		equal(t, "the host", on(t, k.hosts[tried.Name], state), before)
		k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Host.Files = nil })
		await(t, tried, "cleared", func(s v1alpha3.MachineStatus) bool { return s.RolledBack == nil })
		k.settle()
	}

	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Host.Sysctls = map[string]string{"net.core.somaxcon": "1"}
	})
	for _, m := range k.machines {
		expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonStepFailed), "the kernel has no setting net.core.somaxcon")
		equal(t, "rolledBack", m.Status.RolledBack, nil)
	}
	podsRun()
}
