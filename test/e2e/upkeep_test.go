package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

func TestARequiredRebootWaitsForAnInhibitorAndIsNotRepeatedForAMarkerThatStays(t *testing.T) {
	t.Parallel()
	h, m := join(t, func(m *machine) {
		m.Spec.Kubernetes.Drain.IgnorePods = &metav1.LabelSelector{MatchLabels: map[string]string{"app": m.Name}}
	})
	ignored := keepPodOn(t, m)
	protect(t, m.Name)
	expect.Contains(t, run(t, "machina", "reboot", m.Name, "--if-required", "--wait"), "no reboot is required")

	boot := on(t, h, `echo 'f /run/reboot-required' >/etc/tmpfiles.d/stays.conf; touch /run/reboot-required; echo linux-image >/run/reboot-required.pkgs
		systemd-run --quiet --unit=backup systemd-inhibit --what=shutdown --who=backup --why="the nightly copy" sleep 600
		cat /proc/sys/kernel/random/boot_id`)
	eventually(t, func(ctx context.Context) error {
		_, err := h.Run(ctx, "systemd-inhibit --list | grep -q backup")
		return err
	})
	run(t, "machina", "retry", m.Name)
	await(t, m, "asking for a reboot", func(s v1alpha3.MachineStatus) bool {
		return strings.Contains(s.Message, "/run/reboot-required, for linux-image")
	})

	edit(t, m, func() { m.Spec.Kubernetes.Maintenance.Reboot = v1alpha3.RebootIfRequired })
	await(t, m, "inhibited", func(s v1alpha3.MachineStatus) bool {
		return strings.Contains(s.Message, "backup, which inhibits shutdown (the nightly copy)")
	})
	equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)

	on(t, h, "systemctl stop backup")
	expect.NoError(t, h.AwaitBoot(t.Context(), strings.TrimSpace(boot)))
	await(t, m, "through with it", func(s v1alpha3.MachineStatus) bool {
		return s.Phase == v1alpha3.PhaseReady && strings.Contains(s.Message, "still asks for a reboot")
	})
	expect.NoError(t, refresh(t.Context(), ignored))
	equal(t, "the ignored pod was evicted", ignored.DeletionTimestamp != nil, false)
}

func TestAHostGoesAwayForARepairAndComesBack(t *testing.T) {
	t.Parallel()
	h, m := join(t)
	pod := keepPodOn(t, m)

	// These stand in for Red Hat's and SUSE's programs.
	for _, c := range []struct{ program, script, says string }{
		{"needs-restarting", "echo Reboot is required to fully utilize these updates.; exit 1", "needs-restarting -r"},
		{"zypper", "exit 102", "zypper needs-rebooting"},
	} {
		expect.NoError(t, h.WriteFile(t.Context(), "/usr/local/bin/"+c.program, "#!/bin/sh\n"+c.script+"\n", 0o755))
		on(t, h, "ln -sf /bin/true /usr/local/bin/rpm; mkdir -p /var/lib/rpm; touch /var/lib/rpm/rpmdb.sqlite")
		run(t, "machina", "retry", m.Name)
		await(t, m, "asking for a reboot", func(s v1alpha3.MachineStatus) bool {
			return s.Host.RebootRequired != nil && s.Host.RebootRequired.Cause == c.says
		})
	}
	on(t, h, "rm /usr/local/bin/rpm")

	// A script that a power cut interrupts is not run again.
	op := &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{Name: m.Name}, Spec: v1alpha3.MachineOperationSpec{
		Machines: []string{m.Name}, Drain: new(false), Script: &v1alpha3.Script{Text: "echo once >>/var/log/cut; sleep 170"},
	}}
	create(t, op)
	eventually(t, func(ctx context.Context) error {
		_, err := h.Run(ctx, "test -s /var/log/cut")
		return err
	})
	expect.NoError(t, errors.Join(h.PowerOff(), h.PowerOn(t.Context())))
	expect.Contains(t, runFailing(t, "machina", "run", "--attach", op.Name), "was interrupted")
	equal(t, "runs", strings.Count(on(t, h, "cat /var/log/cut"), "once"), 1)
	expect.Contains(t, runFailing(t, "machina", "run", m.Name, "--drain=false", "--timeout", "1s", "--", "sleep", "170"), "stopped after 1s")

	expect.Contains(t, run(t, "machina", "service", "stop", m.Name, "--reason", "DIMM, ticket 4411", "--wait"), "OutOfService", "ticket 4411")
	expect.NoError(t, isGone(t.Context(), pod))
	expect.NoError(t, h.PowerOff())
	expect.Contains(t, runFailing(t, "machina", "run", m.Name, "--", "true"), "1 skipped", "the Machine is out of service", "--again")

	run(t, "machina", "service", "start", m.Name)
	awaitReason(t, m, v1alpha3.ReasonUnreachable)
	equal(t, "cordoned while it is off", nodeOf(t, m).Spec.Unschedulable, true)
	expect.NoError(t, h.PowerOn(t.Context()))
	expect.Contains(t, run(t, "machina", "service", "start", m.Name, "--wait"), "verified")
	equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)
	expect.Contains(t, run(t, "machina", "logs", m.Name, "--unit", "kubelet", "--tail", "2000"), "Started kubelet")
}

func TestASpareBehindABastionShowsItsHardwareAndLetsTheOperatorIn(t *testing.T) {
	t.Parallel()
	bastion := newHost(t)
	h := r.TestHost(t, lab.HostOptions{Behind: bastion})
	m := spare(h.Name, h.IP)
	m.Spec.SSH.Username, m.Spec.SSH.Bastion = lab.User, &v1alpha3.Bastion{Login: v1alpha3.Login{Host: bastion.IP}}
	create(t, m)
	awaitPhase(t, m, v1alpha3.PhaseAvailable)
	cpus := strings.TrimSpace(on(t, h, "getconf _NPROCESSORS_ONLN"))
	equal(t, "CPUs", fmt.Sprint(m.Status.Host.CPUs), cpus)
	expect.Contains(t, run(t, "kubectl", "get", "mach", m.Name, "-o", "wide"), "SERIAL", m.Status.Host.Memory.String())
	expect.Contains(t, run(t, "machina", "status", "-o", "wide"), "SERIAL")

	equal(t, "what it printed", run(t, "machina", "ssh", m.Name, "--", "sh", "-c", `echo "$(id -un) $0"`, "$HOME"), lab.User+" $HOME\n")
	_, err := output(t, "machina", "ssh", m.Name, "--", "exit 7")
	equal(t, "exit code", exitCode(err), 7)

	on(t, h, "rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh")
	expect.Contains(t, runFailing(t, "machina", "ssh", m.Name, "--", "true"), "machina trust")
}
