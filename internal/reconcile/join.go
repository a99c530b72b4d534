package reconcile

import (
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
)

// join is for a Machine that is not known to have joined.
func (d *decision) join() {
	switch {
	case d.Goal == nil:
		d.wait()
	case d.nameTaken != "":
		d.block(verdict{v1alpha3.ReasonNodeNameTaken, d.nameTaken})
		d.wake(d.now.Add(d.config.Requeue.Failed))
	case d.awaitsAKS():
		d.held = verdict{v1alpha3.ReasonNotRegistered, "the join waits for the Machine to be registered in AKS, as aks.require asks"}
		if aks := d.status.AKS; aks != nil && aks.Message != "" {
			d.held.message += ": " + aks.Message
		}
	default:
		// Only the Node's deletion ends that back-off: one that is down for a moment may still be another host's.
		if f := d.status.Failure; f != nil && f.Reason == v1alpha3.ReasonNodeNameTaken && d.node == nil {
			d.succeed()
		}
		d.run(provision.Join, d.Goal)
	}
}

// awaitsAKS does not hold a join that has begun, or the taking up of a node.
func (d *decision) awaitsAKS() bool {
	aks := d.config.AKS
	return aks.ClusterID != "" && aks.Require && !d.holdsHost() && !d.running() && (d.status.AKS == nil || d.status.AKS.Spec == "")
}

// wait keeps an eye on a host that has no goal. It may turn out to be a node, if status was lost.
func (d *decision) wait() {
	maybeOurs := d.holdsHost() || d.hold || d.node != nil
	if d.Problem == nil || maybeOurs {
		if looking := d.task != nil && d.task.Note.inputs.plain == d.inputs.plain; !looking && d.before.ObservedGeneration != d.machine.Generation {
			d.memory.lookedAt = time.Time{}
		}
		d.lookEvery(d.config.Requeue.Ready, nil)
	}
	t := d.task
	switch foundClean := t != nil && t.Done && t.Err == nil && t.Report.Record == nil; {
	case foundClean && d.holdsHost() && d.node == nil && d.Spec == nil && d.Problem == nil:
		d.release = true // the finalizer came from an older backup, or from a join that never touched the host
	case d.status.Failure != nil && maybeOurs:
	case d.Problem != nil:
		d.block(verdictOf(d.Problem))
	case maybeOurs && d.status.Host != nil && d.status.Pool == "" && d.holdsHost():
		d.block(verdict{v1alpha3.ReasonGoalMissing, "a join was begun, and spec.kubernetes is gone; put it back, or delete the Machine to have the host reset"})
	}
}
