package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/runner"
)

// summarize derives the phase, the message and the conditions from the rest of the status.
func (d *decision) summarize() {
	s := d.status
	s.ObservedGeneration, s.SettingsVersion, s.ObservedSettingsVersion, s.KubernetesVersion = d.machine.Generation, "", "", ""
	s.GoalSource = ""
	if d.Goal != nil {
		s.SettingsVersion, s.GoalSource = d.Goal.Version(), d.Source
	}
	if a := s.Applied; a != nil {
		s.ObservedSettingsVersion = provision.SettingsVersion(a.Settings, a.NodeIP, a.NodeLabels, a.Taints)
	}
	if d.deleteNode {
		d.node = nil
	}
	if d.node != nil {
		s.KubernetesVersion = d.node.Status.NodeInfo.KubeletVersion
	}
	if isReady(d.node) && s.Host != nil && s.Host.Trouble != "" {
		s.Host = s.Host.DeepCopy()
		s.Host.Trouble = ""
	}

	nodeVerdict := d.nodeVerdict()
	phase, v := d.phase(nodeVerdict)
	s.Phase, s.Message = phase, v.message
	v.reason = cmp.Or(v.reason, v1alpha3.Reason(phase))
	d.setCondition(v1alpha3.ConditionNodeReady, isReady(d.node), nodeVerdict)
	if s.Applied != nil {
		d.setCondition(v1alpha3.ConditionProvisioned, true, verdict{reason: v1alpha3.ReasonJoined})
	} else {
		d.setCondition(v1alpha3.ConditionProvisioned, false, v)
	}
	if phase == v1alpha3.PhaseReady {
		d.setCondition(v1alpha3.ConditionReady, true, verdict{reason: v1alpha3.Reason(phase)})
	} else {
		d.setCondition(v1alpha3.ConditionReady, false, v)
	}
	upToDate := d.upToDate(v)
	d.setCondition(v1alpha3.ConditionUpToDate, upToDate.reason == v1alpha3.ReasonAsDeclared, upToDate)
	for i := range s.Conditions {
		s.Conditions[i].ObservedGeneration = d.machine.Generation
	}
	d.announce(v)
}

func (d *decision) phase(node verdict) (v1alpha3.Phase, verdict) {
	s := d.status
	joining := d.running() && s.Step != "" && slices.Contains([]provision.Operation{provision.Join, provision.Rejoin}, d.task.Note.operation)
	switch {
	case leaving(d.machine):
		v := d.activity()
		if s.Failure != nil && s.Step == "" {
			v.message += ". To give up on the host and leave it uncleaned, delete the Machine with spec.deletionPolicy: Orphan"
		}
		return v1alpha3.PhaseDeleting, v
	case is(s.Disruption, v1alpha3.DisruptionReboot):
		return v1alpha3.PhaseRebooting, d.activity()
	case s.Disruption != nil:
		return v1alpha3.PhaseUpdating, d.activity()
	case joining:
		return v1alpha3.PhaseProvisioning, d.activity()
	case s.Applied == nil:
		return d.phaseBeforeJoin()
	case isReady(d.node):
		return v1alpha3.PhaseReady, d.activity()
	}
	wasUp := slices.Contains([]v1alpha3.Phase{v1alpha3.PhaseReady, v1alpha3.PhaseDegraded, v1alpha3.PhaseUpdating, v1alpha3.PhaseRebooting}, d.before.Phase)
	wasUp = wasUp && node.reason != v1alpha3.ReasonNotJoined || readyCondition(d.node).Status == corev1.ConditionUnknown
	if !wasUp && d.node == nil && s.Failure != nil && node.reason != v1alpha3.ReasonNotJoined {
		return v1alpha3.PhaseFailed, d.activity()
	}
	if node.reason != v1alpha3.ReasonNoPodNetwork && s.Failure == nil {
		node.message += d.hostSays()
	}
	if more := d.activity().message; more != "" {
		node.message += "; " + more
	}
	if wasUp {
		return v1alpha3.PhaseDegraded, node
	}
	return v1alpha3.PhaseJoining, node
}

func (d *decision) phaseBeforeJoin() (v1alpha3.Phase, verdict) {
	s, v := d.status, d.activity()
	switch {
	case s.Failure != nil && !outOfReach(s.Failure.Reason):
		return v1alpha3.PhaseFailed, v
	case s.Failure == nil && d.Spec == nil && s.Host != nil && !d.machine.Spec.Paused && (d.release || !d.holdsHost()):
		v.message = "a spare; set spec.kubernetes to join it, or let a MachinePool claim it"
		if aside := s.Membership.SetAside; aside != nil && aside.Generation == d.machine.Generation {
			v = verdict{v1alpha3.ReasonSetAside, fmt.Sprintf("set aside by MachinePool %s until its spec or the template changes: %s", aside.Pool, aside.Message)}
		}
		return v1alpha3.PhaseAvailable, v
	}
	v.message = cmp.Or(v.message, "connecting to "+d.machine.Spec.SSH.Host)
	return v1alpha3.PhasePending, v
}

// activity says what is going on, or what is in the way. It is empty if nothing is.
func (d *decision) activity() verdict {
	s := d.status
	switch {
	case d.machine.Spec.Paused:
		return d.held
	case s.Step != "":
		return verdict{message: "step " + s.Step}
	case d.doing.reason == v1alpha3.ReasonDraining || d.doing.reason == v1alpha3.ReasonDrainBlocked:
		return d.doing
	case s.Failure != nil:
		return verdict{s.Failure.Reason, s.Failure.Message}
	case d.awaitsSlot:
		return verdict{message: runner.ErrQueued.Error()}
	}
	return cmp.Or(d.doing, d.held)
}

func (d *decision) nodeVerdict() verdict {
	name, c := d.machine.NodeName(), readyCondition(d.node)
	switch {
	case isReady(d.node):
		return verdict{reason: v1alpha3.Reason(v1alpha3.PhaseReady)}
	case d.node == nil && d.status.Applied == nil:
		return verdict{reason: v1alpha3.ReasonNotJoined}
	case d.node == nil && d.awaitsNode():
		return verdict{v1alpha3.ReasonNotJoined, "waiting for kubelet to register Node " + name}
	case d.node == nil:
		return verdict{v1alpha3.ReasonNodeMissing, "Node " + name + " does not exist, so the host must join again"}
	case lacksOnlyPodNetwork(d.node):
		return verdict{v1alpha3.ReasonNoPodNetwork, "the node has joined and lacks only a pod network; install a CNI plugin in the cluster, or see why its pod does not start on this node"}
	}
	return verdict{v1alpha3.ReasonNodeNotReady, "the node is not Ready: " + strings.TrimSuffix(excerpt.Head(cmp.Or(c.Message, "kubelet has not reported yet"), 400), ".")}
}

func (d *decision) hostSays() string {
	if h := d.status.Host; h != nil && h.Trouble != "" {
		return "; on the host, " + h.Trouble
	}
	return ""
}

func (d *decision) upToDate(summary verdict) verdict {
	s, asked := d.status, d.machine.Spec.Operations
	if s.Applied == nil {
		return verdict{reason: v1alpha3.ReasonNotJoined}
	}
	if s.Disruption != nil || leaving(d.machine) {
		return summary
	}
	done := s.Applied.Operations
	if s.SettingsVersion != s.ObservedSettingsVersion || asked.RebootCounter > done.RebootCounter || asked.RepaveCounter > done.RepaveCounter {
		v := cmp.Or(d.held, d.activity())
		v.reason = cmp.Or(v.reason, v1alpha3.Reason(v1alpha3.PhaseUpdating))
		return v
	}
	if fields := d.OlderDefaults(); fields != "" {
		return verdict{v1alpha3.ReasonOlderDefaults, "it joined with older defaults than today's; to upgrade, set " + fields}
	}
	return verdict{reason: v1alpha3.ReasonAsDeclared}
}

func (d *decision) setCondition(kind string, good bool, v verdict) {
	c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: string(v.reason), Message: v.message, LastTransitionTime: d.stamp()}
	if good {
		c.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&d.status.Conditions, c)
}
