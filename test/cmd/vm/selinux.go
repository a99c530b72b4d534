package main

import "unbounded-kube.io/machina/test/lab"

// selinux is a machine that enforces Debian's default policy.
var selinux = profile{name: "selinux", prepare: lab.PrepareVM, steps: func(l *life) []step {
	holds := step{"SELinux is enforcing, and confines sshd", l.shows("getenforce; ps -o label= -C sshd", "Enforcing\n", ":sshd_t:")}
	labelled := step{"machina's files have the policy's labels", l.shows(
		"echo wrong:$(restorecon -Rnv /opt/cni /etc/{machina,containerd,crictl.yaml,systemd/system,sysctl.d,modules-load.d} /usr/local/bin):", "wrong::")}
	const label = "stat -Lc %C /opt/machina/kubelet/current/kubelet"
	relabelled := step{"kubelet gets its label back after the disk is relabelled", all(
		l.shows("restorecon -RF /opt/machina; "+label, ":usr_t:"), l.retry(), l.shows("until "+label+" | grep -q :bin_t:; do sleep 2; done"))}
	return []step{
		l.bootVM(lab.VMOptions{SELinux: true}), holds, l.join(), l.podRuns(), l.upgrade(), labelled, relabelled, l.podRuns(), l.reset(), holds,
	}
}}
