package main

import "unbounded-kube.io/machina/test/lab"

var firewalldSystem = lab.System{Name: "firewalld", Packages: []string{"firewalld"}}

// firewalld is a host with that firewall's default zone, which lets only SSH in.
var firewalld = profile{name: "firewalld", prepare: firewalldSystem.Prepare, steps: func(l *life) []step {
	const (
		state = "firewall-cmd --state; firewall-cmd --get-default-zone; echo ports:$(firewall-cmd --list-ports):"
		allow = "firewall-cmd --permanent --add-port=10250/tcp; firewall-cmd --permanent --zone=trusted --add-source=172.16.0.0/12; firewall-cmd --reload"
	)
	pod := step{"a pod runs, and reaches another computer", l.podShows("timeout 20 wget -qO- http://"+lab.RegistryAddress+"/v2/_catalog", "busybox")}
	return []step{
		l.bootHost(lab.HostOptions{System: &firewalldSystem}),
		{"firewalld runs, with no port opened", l.shows(state, "running\npublic\nports::")},
		{"join, and hear that kubelet's port is closed", all(l.create, l.says("10250"))},
		{"preflight has warned of pod traffic", l.prints([]string{"kubectl", "events", "--for", "mach/" + l.machine.Name}, "[Firewalld]")},
		{"allow both", all(l.shows(allow), l.retry(), l.saysNothing)},
		pod, l.upgrade(), pod, l.reset(),
		{"firewalld runs, with that port alone", l.shows(state, "running\npublic\nports:10250/tcp:")},
	}
}}
