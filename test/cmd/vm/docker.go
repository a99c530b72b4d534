package main

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/lab"
)

var dockerSystem = lab.System{Name: "docker", Packages: []string{"docker.io", "docker-cli", "containernetworking-plugins"}}

const (
	startContainer = `
		echo '{"insecure-registries": ["` + lab.RegistryAddress + `"]}' >/etc/docker/daemon.json
		systemctl restart docker
		docker run --detach --name theirs ` + lab.RegistryAddress + `/busybox:1
		docker inspect --format '{{.State.Pid}} {{.State.StartedAt}}' theirs >/root/theirs`
	containerRuns = `
		docker inspect --format '{{.State.Pid}} {{.State.StartedAt}}' theirs | diff - /root/theirs
		docker exec theirs wget -qO- http://` + lab.RegistryAddress + `/v2/_catalog`

	// pointAtLab gives Debian's containerd what machina gives its own: the lab's images, and its limit on OOM scores.
	pointAtLab = `
		sed -i '/^  .plugins."io.containerd.grpc.v1.cri".$/a sandbox_image = "` + lab.SandboxImage + `"\
			restrict_oom_score_adj = true\
			registry.config_path = "/etc/containerd/certs.d"' /etc/containerd/config.toml
		mkdir -p /etc/containerd/certs.d/` + lab.RegistryName + `
		echo '[host."http://` + lab.RegistryAddress + `"]' >/etc/containerd/certs.d/` + lab.RegistryName + `/hosts.toml
		systemctl restart containerd`
)

// docker is a host on which Debian's Docker runs a container, and whose containerd the node shares.
var docker = profile{name: "docker", prepare: dockerSystem.Prepare, steps: func(l *life) []step {
	holds := step{"Docker's container has the same process, and its network", l.shows(containerRuns, "busybox")}
	l.machine.Spec.Kubernetes.Runtime = v1alpha3.Runtime{UseExisting: true}
	return []step{
		l.bootHost(lab.HostOptions{System: &dockerSystem}),
		{"Docker runs a container", l.shows(startContainer)},
		{"containerd is told of the lab's images", l.shows(pointAtLab)},
		holds, l.join(), l.podRuns(), holds, l.upgrade(), l.podRuns(), l.reset(), holds,
	}
}}
