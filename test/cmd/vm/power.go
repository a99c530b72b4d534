package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/lab"
)

const (
	// Linux writes a file out half a minute after it was changed. A real host joins well within that time, and an emulated
	// one does not, so this one is told to wait. Without that, the cut would find most files safe.
	holdWrites = "sysctl vm.dirty_expire_centisecs=360000 vm.dirty_background_ratio=60 vm.dirty_ratio=70"

	// The sync puts the new link on the disk, and no file's content.
	awaitSwitch = "until [ $(readlink /opt/machina/kubelet/current) = " + lab.KubernetesVersion + " ]; do sleep 0.1; done; sync /opt/machina/kubelet"
)

// power is a machine that loses power just after it has joined, and again in the middle of an upgrade.
var power = profile{name: "power", prepare: lab.PrepareVM, steps: func(l *life) []step {
	// The end of the test pod unmounts an overlay, which puts every file on the disk.
	l.machine.Spec.Kubernetes.Verify.Skip = true
	recovers := step{"the node recovers", all(l.reportsThisBoot, l.settles)}
	return []step{
		l.bootVM(lab.VMOptions{}),
		{"join, and cut the power", all(l.shows(holdWrites), l.create, l.settles, l.cutPower)},
		recovers, l.podRuns(),
		{"upgrade, and cut the power as kubelet is switched", all(l.shows(holdWrites), l.askForUpgrade(), l.shows(awaitSwitch), l.cutPower)},
		recovers,
		{"kubelet is new", l.runsNewKubelet()},
		l.podRuns(), l.reset(),
	}
}}

func (l *life) cutPower(ctx context.Context) error {
	l.vm.PowerOff()
	return l.vm.PowerOn(ctx)
}

func (l *life) reportsThisBoot(ctx context.Context) error {
	boot, err := l.host.Run(ctx, "cat /proc/sys/kernel/random/boot_id")
	if err != nil {
		return err
	}
	return l.await(ctx, func(v1alpha3.MachineStatus) (bool, error) {
		var node corev1.Node
		err := l.Client.Get(ctx, client.ObjectKey{Name: l.machine.Name}, &node)
		return node.Status.NodeInfo.BootID == boot, client.IgnoreNotFound(err)
	})
}
