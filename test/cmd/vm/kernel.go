package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"unbounded-kube.io/machina/test/lab"
)

// insideVM is the argument with which this program runs itself on the virtual machine.
const insideVM = "try-host"

const (
	hostSettings = `{"kernelModules":["dummy"],"sysctls":{"vm.max_map_count":"262144"}}`
	showSettings = "lsmod; cat /proc/sys/vm/max_map_count /proc/sys/kernel/panic"
)

// kernel is a plain Debian 13 machine, for what hosts that share a kernel cannot show: cgroup v2, swap, modules and a true reboot.
var kernel = profile{name: "kernel", prepare: lab.PrepareVM, steps: func(l *life) []step {
	pod := step{"a pod runs, and gets no swap", l.podShows("echo swap=$(cat /sys/fs/cgroup/memory.swap.max)", "swap=0\n")}
	inForce := l.shows(showSettings, "dummy", "\n262144\n10\n")
	return []step{
		l.bootVM(lab.VMOptions{}),
		{"Debian 13, cgroup v2, swap and OpenSSH 10", l.shows("cat /etc/debian_version; stat -fc %T /sys/fs/cgroup; swapon; sshd -V 2>&1", "13.", "cgroup2fs", "/swap", "OpenSSH_10")},
		l.join(), pod,
		{"a module and a sysctl are declared, and in force", all(
			l.shows("echo vm.max_map_count=70000 >/etc/sysctl.d/zzz-theirs.conf"),
			l.patch(`{"spec":{"kubernetes":{"host":`+hostSettings+`,"kubeletConfig":{"protectKernelDefaults":true}}}}`), l.settles, inForce)},
		{"reboot", l.run("machina", "reboot", l.machine.Name, "--wait")},
		{"modules, sysctls and swap persist", all(l.shows("lsmod; cat /proc/sys/net/bridge/bridge-nf-call-iptables; swapon", "br_netfilter", "\n1\n", "/swap"), inForce)},
		l.upgrade(), pod, l.reset(),
		{"the lab starts a host on cgroup v2", l.startLabHost},
	}
}}

func (l *life) startLabHost(ctx context.Context) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	out, err := l.vm.Feed(ctx, self, "cat > /srv/vm && chmod +x /srv/vm && mkdir /srv/lab && unshare --net --mount /srv/vm "+insideVM)
	return errors.Join(err, has(out, "cgroup2fs\nactive <nil>"))
}

func tryHost() {
	fmt.Println(lab.TryHost(context.Background(), "/srv/lab", lab.VMHostImage, "stat -fc %T /sys/fs/cgroup; systemctl is-active ssh"))
}
