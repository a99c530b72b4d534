package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

// rack is some hosts in two zones, and a pool of two of them.
type rack struct {
	*testing.T
	pool     *v1alpha3.MachinePool
	labels   map[string]string
	hosts    map[string]*lab.Host
	machines []*machine
}

func newRack(t *testing.T, name string, size int, change ...func(*v1alpha3.MachinePoolSpec)) *rack {
	k := &rack{T: t, labels: map[string]string{"class": name}, hosts: map[string]*lab.Host{}}
	for i := range size {
		h := newHost(t)
		m := spare(h.Name, h.IP)
		m.Labels = map[string]string{"class": name, corev1.LabelTopologyZone: fmt.Sprint("zone-", 2*i/size)}
		create(t, m)
		k.hosts[m.Name], k.machines = h, append(k.machines, m)
	}
	k.pool = &v1alpha3.MachinePool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha3.MachinePoolSpec{
		Selector: metav1.LabelSelector{MatchLabels: k.labels}, Replicas: new(int32(2)), Template: *rig.Kubernetes(),
		SpreadBy: corev1.LabelTopologyZone, CopyLabels: []string{corev1.LabelTopologyZone, "class"},
	}}
	k.pool.Spec.Template.Version = oldVersion
	for _, do := range change {
		do(&k.pool.Spec)
	}
	for _, m := range k.machines {
		awaitPhase(t, m, v1alpha3.PhaseAvailable)
	}
	create(t, k.pool)
	k.settle()
	return k
}

func (k *rack) awaitPool(what string, is func(v1alpha3.MachinePoolStatus) bool) {
	k.Helper()
	eventually(k.T, func(ctx context.Context) error {
		err := refresh(ctx, k.pool)
		return errors.Join(err, expect.That(k.pool.Status.ObservedGeneration == k.pool.Generation && is(k.pool.Status), "the pool is not %s: %s", what, k.pool.Status.Message))
	})
}

// settle waits as an operator would, and returns the members.
func (k *rack) settle() []*machine {
	k.Helper()
	for _, condition := range []string{v1alpha3.ConditionUpToDate, v1alpha3.ConditionReady} {
		run(k.T, "kubectl", "wait", "--for=condition="+condition, "--timeout=170s", "mpool", k.pool.Name)
	}
	var members []*machine
	for _, m := range k.machines {
		expect.NoError(k.T, refresh(k.Context(), m))
		if m.Status.Pool == k.pool.Name && !m.Status.Membership.Leaving {
			members = append(members, m)
		}
	}
	return members
}

func (k *rack) change(do func(*v1alpha3.MachinePoolSpec)) {
	edit(k.T, k.pool, func() { do(&k.pool.Spec) })
}

func (k *rack) isSpreadAt(version string, members []*machine) {
	k.Helper()
	var zones []string
	for _, m := range members {
		node := nodeOf(k.T, m)
		equal(k.T, "kubelet", node.Status.NodeInfo.KubeletVersion, version)
		zones = append(zones, node.Labels[corev1.LabelTopologyZone])
	}
	equal(k.T, "zones", fmt.Sprint(zones), "[zone-0 zone-1]")
}

func TestAPoolFillsRollsSurgesShrinksAndLeavesCleanSpares(t *testing.T) {
	t.Parallel()
	k := newRack(t, "web", 4)
	first := k.settle()
	k.isSpreadAt(oldVersion, first)
	fewestReady, disruptions := deploy(t, "pooled", k.labels), watchDisruptions(t, k.labels)

	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	members := k.settle()
	equal(t, "the same members", slices.Equal(members, first), true)
	k.isSpreadAt(newVersion, members)

	fewestMembers, name := int32(2), k.pool.Name
	stop := follow(t, &v1alpha3.MachinePoolList{}, func(p *v1alpha3.MachinePool, _ bool) {
		if p.Name == name {
			fewestMembers = min(fewestMembers, p.Status.ReadyReplicas)
		}
	})
	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Version, s.Strategy.MaxSurge = oldVersion, new(intstr.FromInt32(1))
	})
	members = k.settle()
	stop()
	k.isSpreadAt(oldVersion, members)
	equal(t, "the fewest members Ready during the surge", fewestMembers, 2)
	equal(t, "the fewest pods Ready", fewestReady() >= 1, true)
	most, _ := disruptions()
	equal(t, "the most members disrupted at once", most, 1)
	run(t, "kubectl", "delete", "deployment/pooled", "pdb/keep-pooled")

	run(t, "kubectl", "annotate", "mach", members[1].Name, v1alpha3.RemoveAnnotation+"=")
	run(t, "kubectl", "scale", "mpool", k.pool.Name, "--replicas=1")
	equal(t, "the member that stays", k.settle()[0], members[0])
	expect.Contains(t, run(t, "machina", "status"), k.pool.Name, "1/1")

	remove(t, k.pool)
	for _, m := range k.machines {
		awaitPhase(t, m, v1alpha3.PhaseAvailable)
		on(t, k.hosts[m.Name], "test ! -e /opt/machina; test ! -e /var/lib/machina; test ! -e /var/lib/kubelet")
	}
}

func TestAPoolHaltsOnABrokenVersionAndReplacesADeadMember(t *testing.T) {
	t.Parallel()
	k := newRack(t, "batch", 3)
	disruptions := watchDisruptions(t, k.labels)
	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Version, s.Strategy.MaxUnavailable = brokenVersion(t, "1.34.68"), new(intstr.FromInt32(2))
	})
	k.awaitPool("halted", func(s v1alpha3.MachinePoolStatus) bool {
		return meta.FindStatusCondition(s.Conditions, v1alpha3.ConditionUpToDate).Reason == string(v1alpha3.ReasonRolledBack) && s.ReadyReplicas == 2
	})
	expect.Contains(t, k.pool.Status.Message, "this kubelet is broken")
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = oldVersion })
	members := k.settle()
	_, touched := disruptions()
	equal(t, "nodes touched", len(touched), 1)

	dead := members[0]
	k.change(func(s *v1alpha3.MachinePoolSpec) {
		s.Remediation = &v1alpha3.Remediation{After: &metav1.Duration{Duration: 8 * time.Second}}
	})
	expect.NoError(t, k.hosts[dead.Name].PowerOff())
	awaitEvent(t, k.pool.Name, "Remedy: .*Restart")
	awaitEvent(t, k.pool.Name, "Remedy: .*Reboot")
	awaitEvent(t, k.pool.Name, "SetAside: ")
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Remediation = nil })
	equal(t, "the dead host is a member", slices.Contains(k.settle(), dead), false)

	// It could not be reset, so it is not handed out again.
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Replicas = new(int32(3)) })
	k.awaitPool("short", func(s v1alpha3.MachinePoolStatus) bool {
		return meta.IsStatusConditionFalse(s.Conditions, v1alpha3.ConditionFilled)
	})
	expect.Contains(t, k.pool.Status.Message, "1 of 3 members are missing")
}

func TestARolloutSurvivesAKilledControllerAndARestoreWithoutStatus(t *testing.T) {
	start := withDefaults(t)
	k := newRack(t, "restored", 3)
	members := k.settle()
	disruptions := watchDisruptions(t, k.labels)
	k.change(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	eventually(t, func(ctx context.Context) error {
		err := errors.Join(refresh(ctx, members[0]), refresh(ctx, members[1]))
		return errors.Join(err, expect.That(slices.ContainsFunc(members, func(m *machine) bool {
			return m.Status.Disruption != nil && m.Status.Disruption.Stage != v1alpha3.StageDraining
		}), "no member is switching"))
	})
	controller.Crash()
	for _, m := range k.machines {
		expect.NoError(t, refresh(t.Context(), m))
		m.Status = v1alpha3.MachineStatus{}
		expect.NoError(t, r.Client.Status().Update(t.Context(), m))
	}
	run(t, "kubectl", "patch", "mpool", k.pool.Name, "--subresource=status", "--type=merge", "--patch", `{"status":null}`)
	start()

	equal(t, "the same members", slices.Equal(k.settle(), members), true)
	k.isSpreadAt(newVersion, members)
	most, touched := disruptions()
	equal(t, "the most members disrupted at once", most, 1)
	equal(t, "members touched", len(touched), 2)
	for _, m := range k.machines {
		if slices.Contains(members, m) {
			equal(t, "kubelet's starts", on(t, k.hosts[m.Name], "journalctl -q -u kubelet | grep -c 'Started kubelet.service'"), "2")
		} else {
			on(t, k.hosts[m.Name], "test ! -e /var/lib/machina")
		}
	}
}
