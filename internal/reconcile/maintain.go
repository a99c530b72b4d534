package reconcile

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/budget"
)

// maintain is for a host that has joined and is not being disrupted. It does the most urgent thing.
func (d *decision) maintain() {
	s, ready := d.status, isReady(d.node)
	if back := s.RolledBack; back != nil && d.Goal != nil && !d.Goal.Is(back.Settings, back.NodeIP) {
		s.RolledBack = nil
	}
	if ready {
		s.Membership.Remedy = nil
	}
	goal := d.allowedGoal()
	asked := d.machine.Spec.Operations
	switch remedy := s.Membership.Remedy; {
	case d.changingHost():
		return
	case d.nameTaken != "":
		d.block(verdict{v1alpha3.ReasonNodeNameTaken, d.nameTaken})
		return
	case asked.RepaveCounter > s.Applied.Operations.RepaveCounter && d.mayRepave():
		d.ask(v1alpha3.DisruptionRepave, nil)
	case d.node == nil && d.awaitsNode():
		d.awaitNode()
	case d.node == nil || !ready && d.memory.certificateLost:
		d.run(provision.Rejoin, goal)
		return
	case remedy != nil && !remedy.Done:
		d.run(map[v1alpha3.RemedyAction]provision.Operation{v1alpha3.RemedyRestart: provision.Restart, v1alpha3.RemedyReboot: provision.Reboot}[remedy.Action], nil)
		return
	case asked.RebootCounter > s.Applied.Operations.RebootCounter:
		d.ask(v1alpha3.DisruptionReboot, nil)
	case goal == nil || goal.Is(s.Applied.Settings, s.Applied.NodeIP) || d.poolHolds():
	case s.Applied.Staged != goal.Files():
		d.run(provision.Stage, goal)
		return
	default:
		d.ask(updateKind(s.Applied.Release, goal.Release), goal)
	}

	switch {
	case s.Disruption != nil:
		d.disrupt()
	case ready:
		d.lookEvery(d.config.Requeue.Ready, goal)
	default:
		d.lookEvery(d.config.Requeue.Joining, goal)
	}
}

// allowedGoal is the goal, unless something forbids moving the host to it.
func (d *decision) allowedGoal() *provision.Goal {
	applied := d.status.Applied
	if d.Goal == nil {
		d.held = verdictOf(d.Problem)
		return nil
	}
	if d.Goal.Is(applied.Settings, applied.NodeIP) {
		return d.Goal
	}
	if back := d.status.RolledBack; back != nil && d.Goal.Is(back.Settings, back.NodeIP) {
		d.held = verdict{v1alpha3.ReasonRolledBack, "the change was rolled back, and is not tried again until it is mended or undone: " + back.Message}
		return nil
	}
	if d.Goal.Release.Kubernetes != applied.Release.Kubernetes && !d.withinSkew(d.Goal) {
		return nil
	}
	if other := d.admitter.RolledBackBy(d.Goal.Settings, d.machine.Name); other != "" && d.Goal.Settings != applied.Settings {
		d.held = verdict{v1alpha3.ReasonRolledBack, fmt.Sprintf("not updated, because the same settings broke Machine %s; see its message, and mend or undo the change there too", other)}
		d.wake(d.now.Add(d.config.Requeue.Joining))
		return nil
	}
	return d.Goal
}

func (d *decision) withinSkew(goal *provision.Goal) bool {
	err := cluster.CheckSkew(goal.Release.Kubernetes, d.today.Release.Kubernetes)
	if err != nil {
		d.held = verdictOf(err)
		d.wake(d.now.Add(d.config.Requeue.Joining)) // the control plane may be upgraded
	}
	return err == nil
}

// mayRepave keeps a working node from being wiped for a goal that it could not join with.
func (d *decision) mayRepave() bool {
	if d.Fresh == nil || !d.withinSkew(d.Fresh) {
		return false
	}
	back := d.status.RolledBack
	broken := back != nil && d.Goal.Is(back.Settings, back.NodeIP)
	return !broken && (d.Fresh.Settings == d.status.Applied.Settings || d.admitter.RolledBackBy(d.Fresh.Settings, d.machine.Name) == "")
}

// poolHolds reports whether the Machine's pool keeps it from being updated in place.
func (d *decision) poolHolds() bool {
	switch pool := d.pool; {
	case pool == nil || d.machine.Spec.Kubernetes != nil:
		return false
	case pool.Spec.Paused:
		d.held = verdict{v1alpha3.ReasonPaused, "its update waits, because MachinePool " + pool.Name + " is paused"}
	case d.limits().Unavailable == 0 && d.Source != v1alpha3.SourceAKS && isReady(d.node) && d.Goal.Settings != d.status.Applied.Settings:
		d.held = verdict{v1alpha3.ReasonWaitingForBudget, "waiting for MachinePool " + pool.Name + " to replace it with a spare"}
	default:
		return false
	}
	return true
}

func (d *decision) limits() budget.Limits {
	return budget.LimitsOf(d.pool, int(*cmp.Or(d.pool.Spec.Replicas, &d.pool.Status.Replicas)))
}

// awaitsNode reports whether kubelet has its certificate and has not yet been seen to register.
func (d *decision) awaitsNode() bool {
	c := meta.FindStatusCondition(d.status.Conditions, v1alpha3.ConditionNodeReady)
	justRegistered := d.task != nil && d.task.Report.Registered
	return c != nil && c.Reason == string(v1alpha3.ReasonNotJoined) && (justRegistered || d.before.Applied != nil)
}

func (d *decision) awaitNode() {
	if !d.expired(d.status.Applied.Time, d.config.JoinTimeout) {
		return
	}
	message := fmt.Sprintf("kubelet has its certificate, but did not register Node %s within %s; see machina logs, and journalctl -u kubelet on the host", d.machine.NodeName(), d.config.JoinTimeout)
	d.fail(verdict{v1alpha3.ReasonJoinTimedOut, message + d.hostSays()}, d.inputs.plain)
	d.setCondition(v1alpha3.ConditionNodeReady, false, verdict{reason: v1alpha3.ReasonNodeMissing})
}

func updateKind(from, to v1alpha3.Release) v1alpha3.DisruptionKind {
	if from.Kubernetes != to.Kubernetes || from.Runtime != to.Runtime {
		return v1alpha3.DisruptionUpgrade
	}
	return v1alpha3.DisruptionRestart
}
