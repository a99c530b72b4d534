package main

import "unbounded-kube.io/machina/test/lab"

// arm64 is a machine of that architecture. The lab has only one kubelet for it, so the upgrade is of runc.
var arm64 = profile{name: "arm64", prepare: lab.PrepareARM64, steps: func(l *life) []step {
	const runc = "/opt/machina/runc/current/runc --version"
	l.machine.Spec.Kubernetes.Version = "v" + lab.ARM64KubernetesVersion
	l.machine.Spec.Kubernetes.Runtime.Versions.Runc = lab.ARM64OldRuncVersion
	pod := step{"a pod runs, on arm64", l.podShows("uname -m", "aarch64")}
	return []step{
		l.bootVM(lab.VMOptions{ARM64: true}),
		{"the host is arm64", l.shows("uname -m", "aarch64")},
		l.join(), pod,
		{"upgrade runc", all(
			l.shows(runc, "runc version "+lab.ARM64OldRuncVersion),
			l.patch(`{"spec":{"kubernetes":{"runtime":{"versions":{"runc":"`+lab.ARM64RuncVersion+`"}}}}}`), l.settles,
			l.shows(runc, "runc version "+lab.ARM64RuncVersion))},
		pod, l.reset(),
	}
}}
