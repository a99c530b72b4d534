package reconcile

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/budget"
	"unbounded-kube.io/machina/internal/reconcile/drain"
)

func is(d *v1alpha3.Disruption, kind v1alpha3.DisruptionKind) bool { return d != nil && d.Kind == kind }

// ask begins a disruption if the budget allows it. goal is what an update moves to.
func (d *decision) ask(kind v1alpha3.DisruptionKind, goal *provision.Goal) {
	// A healthy node is not drained for a host that is known to be out of reach.
	if kind != v1alpha3.DisruptionLeave && d.status.NextAttemptTime != nil && !meta.IsStatusConditionTrue(d.status.Conditions, v1alpha3.ConditionSSHReachable) {
		return
	}
	disruption := &v1alpha3.Disruption{Kind: kind, Stage: v1alpha3.StageDraining, Since: d.stamp()}
	if kind == v1alpha3.DisruptionRestart {
		disruption.Stage = v1alpha3.StageApplying
	}
	if goal != nil {
		disruption.Settings, disruption.NodeIP = goal.Settings, goal.NodeIP
	}
	granted, waitingFor := d.admitter.Admit(budget.Ask{
		Machine: d.machine.Name, Pool: ledgerEntry(d.machine, d.node).Pool, Settings: disruption.Settings, Down: !isReady(d.node),
		Limit: func(joined int) int {
			if d.pool == nil {
				return max(1, budget.Scale(&d.config.MaxUnavailable, joined, false))
			}
			limits := d.limits()
			if kind == v1alpha3.DisruptionLeave {
				return max(1, limits.Unavailable, limits.Surge)
			}
			return max(1, limits.Unavailable)
		},
	})
	if !granted {
		d.held, d.awaitsGrant = verdict{v1alpha3.ReasonWaitingForBudget, waitingFor}, true
		d.wake(d.now.Add(d.config.Requeue.Joining))
		return
	}
	d.status.Disruption = disruption
	d.succeed()
}

func (d *decision) enter(stage v1alpha3.DisruptionStage) {
	d.status.Disruption.Stage, d.status.Disruption.Since = stage, d.stamp()
}

// finish ends the disruption. The look that follows tells the host, and prunes what it no longer needs.
func (d *decision) finish(news string) {
	d.status.Disruption, d.memory.lookedAt, d.doing = nil, time.Time{}, verdict{}
	if news != "" {
		d.tell(v1alpha3.ReasonUpdated, news)
	}
	d.advance()
}

func (d *decision) disrupt() {
	switch d.status.Disruption.Kind {
	case v1alpha3.DisruptionReboot:
		d.reboot()
	case v1alpha3.DisruptionRepave:
		d.repave()
	case v1alpha3.DisruptionLeave:
		d.finish("") // the Machine was given a spec of its own, or restored, and is not leaving after all
	default:
		d.update()
	}
}

// drained reports whether the disruption is past its drain, and moves it on when the drain is done.
func (d *decision) drained() bool {
	disruption := d.status.Disruption
	if disruption.Stage != v1alpha3.StageDraining {
		return true
	}
	var how v1alpha3.Drain
	if d.Spec != nil {
		how = d.Spec.Drain
	}
	timeout := cmp.Or(how.Timeout, &metav1.Duration{Duration: d.config.DrainTimeout}).Duration
	late := d.expired(disruption.Since, timeout)
	switch {
	case d.node == nil || how.Skip || d.drain != nil && d.drain.Done:
	case d.drain == nil:
		d.doing = verdict{v1alpha3.ReasonDraining, "cordoning the node"}
		d.wake(d.now.Add(time.Second))
		return false
	case late && how.Force:
		d.warn(v1alpha3.ReasonDrainBlocked, fmt.Sprintf("going on after %s, as drain.force asks: %s", timeout, d.drain.Message))
	default:
		d.doing = verdict{v1alpha3.ReasonDraining, "draining: " + d.drain.Message}
		if late || d.drain.Blocked {
			d.doing = verdict{v1alpha3.ReasonDrainBlocked, "the drain is blocked: " + d.drain.Message + "; " + drainAdvice(d.drain)}
		}
		d.wake(d.now.Add(min(5*time.Second, 250*time.Millisecond+d.now.Sub(disruption.Since.Time)/10)))
		return false
	}
	d.enter(v1alpha3.StageApplying)
	return true
}

func drainAdvice(result *drain.Result) string {
	if result.HoldsController {
		return "give the controller another node, or run it outside the cluster"
	}
	return "make room for what is left elsewhere, or set kubernetes.drain.force"
}

func (d *decision) update() {
	disruption := d.status.Disruption
	wanted := d.Goal.Is(disruption.Settings, disruption.NodeIP)
	if disruption.Stage == v1alpha3.StageDraining && (!wanted || d.allowedGoal() == nil) {
		d.finish("")
		return
	}
	if !d.drained() {
		return
	}
	switch disruption.Stage {
	case v1alpha3.StageApplying:
		d.doing.message = "switching to the new settings"
		switch {
		case wanted:
			d.run(provision.Switch, d.Goal)
		case !d.running():
			d.rollBack("")
		}
	case v1alpha3.StageVerifying:
		d.doing.message = "waiting for the node to be Ready with the new settings"
		switch {
		case d.isBack():
			d.finish("updated; kubelet is " + d.status.Applied.Release.Kubernetes)
		case d.expired(disruption.Since, d.config.JoinTimeout):
			d.rollBack(fmt.Sprintf("the node was not Ready within %s of the change", d.config.JoinTimeout))
		case !wanted && d.Goal != nil:
			d.rollBack("")
		}
	case v1alpha3.StageRollingBack:
		d.doing = verdict{v1alpha3.ReasonRolledBack, "putting the previous settings back"}
		d.run(provision.RollBack, nil)
	default:
		d.doing = verdict{v1alpha3.ReasonRolledBack, "waiting for the node to be Ready with its previous settings"}
		if d.isBack() || d.expired(disruption.Since, d.config.JoinTimeout) {
			d.finish("")
		}
	}
}

// rollBack without a cause is for a spec that was changed again, and holds nothing against the settings.
func (d *decision) rollBack(cause string) {
	d.enter(v1alpha3.StageRollingBack)
	d.status.Disruption.Cause = cause
	d.update()
}

// isBack reports whether the kubelet that runs now has said that the node is as well as it was before.
func (d *decision) isBack() bool {
	started, c := d.status.Disruption.KubeletStarted, readyCondition(d.node)
	if d.node == nil || started != nil && c.LastHeartbeatTime.Before(started) {
		return false
	}
	return d.node.Status.NodeInfo.KubeletVersion == d.status.Applied.Release.Kubernetes && d.isWell()
}

// isWell does not hold the lack of a pod network against a change, if the node lacked one before.
func (d *decision) isWell() bool {
	was := meta.FindStatusCondition(d.status.Conditions, v1alpha3.ConditionNodeReady)
	lackedIt := was != nil && was.Status == metav1.ConditionFalse && was.LastTransitionTime.Before(&d.status.Disruption.Since)
	return isReady(d.node) || lackedIt && lacksOnlyPodNetwork(d.node)
}

func (d *decision) reboot() {
	disruption := d.status.Disruption
	if disruption.Stage == v1alpha3.StageDraining && d.machine.Spec.Operations.RebootCounter <= d.status.Applied.Operations.RebootCounter {
		d.finish("")
		return
	}
	if !d.drained() {
		return
	}
	if disruption.Stage == v1alpha3.StageApplying {
		d.doing.message = "asking the host to reboot"
		d.run(provision.Reboot, nil)
		return
	}
	d.doing.message = "waiting for a new boot and a Ready node"
	switch {
	case d.node != nil && d.node.Status.NodeInfo.BootID != disruption.BootID && d.isWell():
		d.finish("rebooted")
	case !d.expired(disruption.Since, d.config.JoinTimeout):
	case isReady(d.node):
		d.enter(v1alpha3.StageApplying) // it never went down
		d.reboot()
	default:
		d.finish("") // from here it is a node that is down, which counts against the budget all the same
	}
}

// repave keeps its grant from the drain until the new Node is Ready.
func (d *decision) repave() {
	s := d.status
	if s.Disruption.Stage == v1alpha3.StageDraining && (d.machine.Spec.Operations.RepaveCounter <= s.Applied.Operations.RepaveCounter || !d.mayRepave()) {
		d.finish("")
		return
	}
	if !d.drained() {
		return
	}
	d.doing.message = "repaving"
	switch {
	case d.wasReset:
		s.Applied, s.RolledBack, d.deleteNode = nil, nil, true
		d.enter(v1alpha3.StageVerifying)
		d.wake(d.now)
	case s.Disruption.Stage == v1alpha3.StageApplying && d.Fresh == nil:
		d.doing = verdictOf(d.Problem)
	case s.Disruption.Stage == v1alpha3.StageApplying:
		d.run(provision.Reset, d.Fresh)
	case s.Applied == nil && d.node != nil && d.node.UID == d.memory.deletedNode:
		d.wake(d.now.Add(time.Second)) // the cache still shows the old Node
	case s.Applied == nil:
		d.join()
	case isReady(d.node) || lacksOnlyPodNetwork(d.node):
		d.finish("repaved")
	case d.expired(s.Applied.Time, d.config.JoinTimeout):
		d.finish("")
	}
}
