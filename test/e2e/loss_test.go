package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func TestWhatAUsersScriptOrUnitPrintsIsKeptOnlyInASecret(t *testing.T) {
	t.Parallel()
	const part, tell = "hunter22", `cut -d= -f2 /etc/site.env; exit 1`
	site := secret(t, map[string]string{"env": "PASSWORD=" + part + "\n"})
	siteFile := v1alpha3.HostFile{Path: "/etc/site.env", SecretRef: &v1alpha3.KeyRef{Name: site.Name, Key: "env"}}
	h, m := join(t, func(m *machine) { m.Spec.Kubernetes.Host.Files = []v1alpha3.HostFile{siteFile} })

	// As a restore does, or a controller of sealed secrets.
	kubelet, _ := services(t, h)
	settings, history := m.Status.Applied.Settings, len(m.Status.History)
	remove(t, site)
	create(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}, Data: site.Data})
	await(t, m, "told of the new Secret", func(s v1alpha3.MachineStatus) bool { return s.Applied.Settings != settings })
	awaitSettled(t, m)
	after, _ := services(t, h)
	equal(t, "kubelet's run, and the changes made", fmt.Sprint(after, len(m.Status.History)), fmt.Sprint(kubelet, history))

	op := &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{Name: m.Name}}
	cleanUp(t, op)
	expect.Contains(t, runFailing(t, "machina", "run", m.Name, "--name", op.Name, "--drain=false", "--", tell), part)

	expect.NoError(t, h.WriteFile(t.Context(), "/etc/systemd/system/teller.service", "[Service]\nExecStart=/bin/sh -c 'test -e /etc/tell || exec sleep 1d; "+tell+"'\n", 0o644))
	on(t, h, "systemctl start teller")
	files := configMap(t, map[string]string{"tell": "now"})
	edit(t, m, func() {
		m.Spec.Kubernetes.Host.Files = append(m.Spec.Kubernetes.Host.Files, fileFrom(files, "tell", "/etc/tell", "teller"))
	})
	await(t, m, "rolled back", func(s v1alpha3.MachineStatus) bool { return s.RolledBack != nil && s.Disruption == nil })
	expect.Contains(t, m.Status.Message, "teller did not come back", "machina logs")
	expect.Contains(t, run(t, "machina", "logs", m.Name), part)

	told, err := events(t.Context(), m.Name)
	expect.NoError(t, err)
	expect.Lacks(t, told+controllerLog(t, m.Name)+run(t, "kubectl", "get", "machines,machineoperations,configmaps", "-n", v1alpha3.Namespace, "-o", "yaml"), part)
}

func TestNoOriginalIsLostAndNoScriptIsChangedOrOutlivesItsRun(t *testing.T) {
	t.Parallel()
	h, m := join(t)
	on(t, h, "mkdir /etc/app /etc/fixed; ln -s app /etc/alias; echo theirs >/etc/app/conf; mount -t tmpfs -o ro,size=1m none /etc/fixed")
	files := configMap(t, map[string]string{"conf": "ours"})
	declare := func(paths ...string) {
		edit(t, m, func() {
			m.Spec.Kubernetes.Host.Files = nil
			for _, path := range paths {
				m.Spec.Kubernetes.Host.Files = append(m.Spec.Kubernetes.Host.Files, fileFrom(files, "conf", path))
			}
		})
	}
	for _, c := range []struct {
		paths []string
		want  string
	}{{[]string{"/etc/app/conf"}, "ours"}, {[]string{"/etc/alias/conf"}, "ours"}, {nil, "theirs"}} {
		declare(c.paths...)
		awaitSettled(t, m)
		equal(t, fmt.Sprint("the file, with ", c.paths), on(t, h, "cat /etc/app/conf"), c.want)
	}
	for says, paths := range map[string][]string{"read-only": {"/etc/fixed/conf"}, "one file": {"/etc/app/conf", "/etc/alias/conf"}} {
		changes := len(m.Status.History)
		declare(paths...)
		await(t, m, "refused", func(s v1alpha3.MachineStatus) bool { return s.Failure != nil && strings.Contains(s.Message, says) })
		equal(t, "what was begun", fmt.Sprint(m.Status.Disruption, len(m.Status.History)), fmt.Sprint(nil, changes))
	}
	declare()
	awaitSettled(t, m)

	expect.Contains(t, run(t, "machina", "run", m.Name, "--drain=false", "--timeout", "60s", "--", "setsid sleep 300 &"), "Succeeded", "left running")
	equal(t, "what is left running", on(t, h, "pgrep -xf 'sleep 300' || true"), "")
	expect.Contains(t, runFailing(t, "machina", "run", m.Name, "--file", file(t, "echo caf\xe9 >/root/name")), "UTF-8")

	remove(t, m)
	on(t, h, "test ! -e /var/lib/machina")
}
