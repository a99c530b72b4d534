package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

const (
	cutOffAPIServer = `nft add table inet outage; nft add chain inet outage out '{ type filter hook output priority 0; }'
		nft add rule inet outage out tcp dport 6443 reject with tcp reset`
	restoreAPIServer = "nft delete table inet outage"
)

func ofThree(s *v1alpha3.MachinePoolSpec) {
	s.Replicas, s.Strategy.MaxUnavailable = new(int32(3)), new(intstr.FromInt32(1))
}

// protectedPods puts a pod on each member, and returns what takes their disruption budgets away.
func (k *rack) protectedPods() (pods []*corev1.Pod, unprotect func()) {
	var names []string
	for _, m := range k.machines {
		pods, names = append(pods, keepPodOn(k.T, m)), append(names, "pdb/"+protect(k.T, m.Name).Name)
	}
	return pods, func() { run(k.T, "kubectl", append([]string{"delete"}, names...)...) }
}

func (k *rack) awaitBlockedDrain() {
	eventually(k.T, func(ctx context.Context) error {
		return expect.That(slices.ContainsFunc(k.machines, func(m *machine) bool { return refresh(ctx, m) == nil && isHeldByBudget(m.Status) }), "no drain is held")
	})
}

func isHeldByBudget(s v1alpha3.MachineStatus) bool {
	return strings.Contains(s.Message, "disruption budget")
}

// awaitRollBack is for a rack of two.
func (k *rack) awaitRollBack() (rolledBack, other *machine) {
	k.Helper()
	eventually(k.T, func(ctx context.Context) error {
		rolledBack, other = k.machines[0], k.machines[1]
		err := errors.Join(refresh(ctx, rolledBack), refresh(ctx, other))
		if other.Status.RolledBack != nil {
			rolledBack, other = other, rolledBack
		}
		return errors.Join(err, expect.That(rolledBack.Status.RolledBack != nil && rolledBack.Status.Disruption == nil, "none has been rolled back"))
	})
	return rolledBack, other
}

func TestAnOutageInMidRolloutSwitchesNoNodeAndEvictsNoPod(t *testing.T) {
	t.Parallel()
	k := newRack(t, "outage", 3, ofThree)
	pods, unprotect := k.protectedPods()
	disruptions := watchDisruptions(t, k.labels)
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	k.awaitBlockedDrain()

	for _, h := range k.hosts {
		on(t, h, cutOffAPIServer)
	}
	for _, m := range k.machines {
		awaitPhase(t, m, v1alpha3.PhaseDegraded)
	}
	unprotect()
	for _, m := range k.machines {
		// Its next attempt is made with nothing in the way but the outage.
		run(t, "machina", "retry", m.Name)
		await(t, m, "held", func(s v1alpha3.MachineStatus) bool {
			return s.Disruption == nil && strings.Contains(s.Message, "waits until the node")
		})
		equal(t, "rolledBack", m.Status.RolledBack, nil)
		equal(t, "kubelet", on(t, k.hosts[m.Name], "readlink /opt/machina/kubelet/current"), lab.OldKubernetesVersion)
	}
	for _, pod := range pods {
		stillRuns(t, pod)
	}

	for name, h := range k.hosts {
		on(t, h, restoreAPIServer)
		run(t, "machina", "retry", name)
	}
	for _, m := range k.settle() {
		equal(t, "kubelet", nodeOf(t, m).Status.NodeInfo.KubeletVersion, newVersion)
	}
	most, _ := disruptions()
	equal(t, "the most members disrupted at once", most, 1)
}

func TestAPoolScaledToZeroAndBackWipesNoMember(t *testing.T) {
	t.Parallel()
	k := newRack(t, "slip", 2)
	pods, _ := k.protectedPods()
	allStay := func() {
		t.Helper()
		for i, m := range k.machines {
			awaitPhase(t, m, v1alpha3.PhaseReady)
			equal(t, "cordoned", nodeOf(t, m).Spec.Unschedulable, false)
			stillRuns(t, pods[i])
		}
	}
	run(t, "kubectl", "scale", "mpool", k.pool.Name, "--replicas=0")
	k.awaitBlockedDrain()
	run(t, "kubectl", "scale", "mpool", k.pool.Name, "--replicas=2")
	allStay()

	expect.NoError(t, r.Client.Delete(t.Context(), k.pool))
	for _, m := range k.machines {
		awaitPhase(t, m, v1alpha3.PhaseLeaving)
	}
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.DeletionPolicy = v1alpha3.DeletionOrphan })
	eventually(t, func(ctx context.Context) error { return isGone(ctx, k.pool) })
	allStay()
}

func TestABrokenReleaseReachesOneMemberOfAPoolOfMixedAge(t *testing.T) {
	t.Parallel()
	for _, tag := range []string{"pause:3.10", "pause:3.10.1"} {
		_, err := r.Registry.Push(t.Context(), tag, r.Registry.Busybox)
		expect.NoError(t, err)
	}
	k := newRack(t, "mixed", 2, func(s *v1alpha3.MachinePoolSpec) {
		s.Replicas, s.Template.Runtime.SandboxImage = new(int32(1)), ""
		s.Template.Runtime.RegistryMirrors["registry.k8s.io"] = []string{"http://" + lab.RegistryAddress}
	})
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Replicas, s.Template.Version = new(int32(2)), newVersion })
	members := k.settle()
	equal(t, "the pause images differ", members[0].Status.Applied.Release.SandboxImage != members[1].Status.Applied.Release.SandboxImage, true)

	disruptions := watchDisruptions(t, k.labels)
	expect.NoError(t, r.Mirror.Add(lab.Kubelet, "1.34.69", []byte("#!/bin/sh\nexit 3\n")))
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = "v1.34.69" })
	first, second := k.awaitRollBack()
	expect.Contains(t, first.Status.Message, "printed nothing", "status=3", "machina retry "+first.Name)
	expect.Contains(t, run(t, "machina", "logs", first.Name), "the attempt that failed", "using kubelet 1.34.69", "using kubelet "+lab.KubernetesVersion)
	expect.Contains(t, awaitReason(t, second, v1alpha3.ReasonRolledBack), "broke Machine "+first.Name)
	_, touched := disruptions()
	equal(t, "members touched", len(touched), 1)

	run(t, "machina", "retry", first.Name)
	k.awaitPool("rolling again", func(s v1alpha3.MachinePoolStatus) bool {
		return !strings.Contains(s.Message, "halted") && s.ReadyReplicas == 1
	})
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	k.settle()
}
