package main

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/lab"
)

// Debian 13's own sudo-rs and Rust coreutils are older than any that Ubuntu has made its default.
var rustSystem = lab.System{Name: "rust", Packages: []string{"systemd-resolved"}, Newer: []string{"sudo-rs", "rust-coreutils"}}

// useRust puts them in the place of sudo and GNU's coreutils. Ubuntu keeps GNU's cp, mv and rm, and this keeps none.
const useRust = `
	for program in /usr/lib/cargo/bin/coreutils/*; do
		[ ! -e "/usr/bin/${program##*/}" ] || ln -sf "$program" /usr/bin/
	done
	ln -sf /usr/bin/sudo-rs /usr/bin/sudo
	echo '` + lab.User + ` ALL=(ALL) ALL' >/etc/sudoers.d/` + lab.User + `
	echo ` + lab.User + `:right | chpasswd`

const useResolved = `
	ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
	resolvectl dns eth0 ` + lab.IP

// rust is a host as Ubuntu now sets one up: sudo-rs, the Rust coreutils and systemd-resolved.
var rust = profile{name: "rust", prepare: rustSystem.Prepare, steps: func(l *life) []step {
	holds := step{"sudo-rs, the Rust coreutils and resolved's stub are in use", all(
		l.shows("sudo --version 2>&1", "sudo-rs"),
		l.shows(`for program in cp date dd mv rm sha256sum stat sync timeout; do $program --version | grep uutils; done`),
		l.shows("systemctl is-active systemd-resolved; cat /etc/resolv.conf", "nameserver 127.0.0.53"))}
	password := func(text string) action {
		return all(func(ctx context.Context) error {
			return l.Client.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: text}, StringData: map[string]string{"password": text},
			})
		}, l.patch(`{"spec":{"ssh":{"sudoPasswordRef":{"name":"`+text+`"}}}}`))
	}
	l.machine.Spec.SSH.TrustOnFirstUse = true
	pod := step{"a pod that uses the node's DNS gets the upstream resolver", func(ctx context.Context) error {
		log, err := l.RunPod(ctx, l.machine.Name, "cat /etc/resolv.conf", func(spec *corev1.PodSpec) { spec.DNSPolicy = corev1.DNSDefault })
		return errors.Join(err, has(log, "nameserver "+lab.IP+"\n"))
	}}
	return []step{
		l.bootHost(lab.HostOptions{System: &rustSystem}),
		{"set the host up", l.shows(useRust + useResolved)},
		holds,
		{"a missing sudo password is explained", all(l.create, l.says("sudo asks for a password"))},
		{"a wrong one is explained", all(password("wrong"), l.says("sudo refused the password"))},
		{"join", all(password("right"), l.settles)},
		pod, l.upgrade(), pod, l.reset(), holds,
	}
}}
