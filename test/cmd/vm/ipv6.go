package main

import (
	"fmt"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/lab"
)

// ipv6 is a host with no IPv4 address and a read-only /usr, which downloads its own programs.
var ipv6 = profile{
	name: "ipv6",
	steps: func(l *life) []step {
		holds := step{"the host has no IPv4 address, and /usr is read-only", all(
			l.shows("echo addresses:$(ip -4 -o address show scope global):", "addresses::"),
			l.shows("! touch /usr/local/bin/test", "Read-only file system"))}
		pod := step{"a pod runs, and reaches another computer", l.podShows("timeout 20 wget -qO- "+lab.Registry6+"/v2/_catalog", "busybox")}
		l.config = fmt.Sprintf("{apiServerEndpoint: %q, artifacts: {mirror: %q, delivery: Pull, cacheDir: %q}}", lab.APIServer6, lab.Mirror6, l.CacheDir())
		l.machine.Spec.Kubernetes.Runtime.RegistryMirrors[lab.RegistryName] = v1alpha3.MirrorURLs{lab.Registry6}
		return []step{
			l.bootHost(lab.HostOptions{IPv6Only: true}),
			{"mount /usr read-only", l.shows("mount --bind -o ro /usr /usr")},
			holds, l.join(), pod, l.upgrade(), pod,
			{"only FlexVolume's folder is missed", l.shows("! journalctl -u kubelet -u containerd | grep -i 'read-only file system' | grep -v 'dynamic plugin prober'")},
			l.reset(), holds,
		}
	},
}
