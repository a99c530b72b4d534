package reconcile

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/metrics"
	"unbounded-kube.io/machina/internal/reconcile/budget"
)

// carryOut can fail or die after any line. The operation's result is kept until the status that holds it
// is stored, and the next operation starts only after that.
func (r *MachineReconciler) carryOut(ctx context.Context, stored *v1alpha3.Machine, d *decision) error {
	if d.cancel {
		d.task.Cancel()
	}
	if err := r.changeNode(ctx, stored, d); err != nil {
		return err
	}
	if d.revokeToken {
		if err := r.Tokens.Revoke(ctx, stored); err != nil {
			return err
		}
	}
	r.keepLog(ctx, d)
	if err := r.writeMetadata(ctx, stored, d); err != nil {
		return err
	}
	entry := ledgerEntry(d.machine, d.node)
	if d.deleting() && d.release {
		entry = budget.Entry{}
	} else if err := r.writeStatus(ctx, stored, d); err != nil {
		return err
	}
	r.admitter.Observe(stored.Name, entry, d.awaitsGrant)
	r.publish(ctx, d)

	if d.task != nil && d.task.Done {
		r.runner.Forget(stored.Name)
	}
	switch {
	case d.start != "":
		r.start(ctx, d)
	case !d.running() && !d.awaitsSlot:
		r.runner.Withdraw(stored.Name)
	}
	return nil
}

func (r *MachineReconciler) changeNode(ctx context.Context, stored *v1alpha3.Machine, d *decision) error {
	if d.patchedNode != nil {
		if err := r.client.Patch(ctx, d.patchedNode, client.MergeFromWithOptions(d.node, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("patch Node %s: %w", d.node.Name, err)
		}
	}
	if !d.deleteNode {
		return nil
	}
	// The cache may not have seen a Node that kubelet made in its last moments.
	node, err := ownNode(ctx, r.live, stored)
	if node == nil {
		return err
	}
	if err := r.client.Delete(ctx, node, client.Preconditions{UID: &node.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete Node %s: %w", node.Name, err)
	}
	d.memory.deletedNode = node.UID
	return nil
}

func (r *MachineReconciler) writeMetadata(ctx context.Context, stored *v1alpha3.Machine, d *decision) error {
	m := stored.DeepCopy()
	// Pins that were made under an older spec, or edited since, are not put back.
	if d.pins != nil && d.task.Note.inputs.withPins == d.inputs.withPins {
		setPins(m, *d.pins)
	}
	if d.hold {
		controllerutil.AddFinalizer(m, v1alpha3.Finalizer)
	}
	if d.release {
		controllerutil.RemoveFinalizer(m, v1alpha3.Finalizer)
	}
	if r.Config.AKS.ClusterID == "" && d.deleting() {
		controllerutil.RemoveFinalizer(m, v1alpha3.AKSFinalizer) // left from an earlier config, and nothing else would
	}
	if equality.Semantic.DeepEqual(m.ObjectMeta, stored.ObjectMeta) {
		return nil
	}
	if err := r.client.Patch(ctx, m, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("patch the Machine: %w", err)
	}
	d.machine.ObjectMeta, d.memory.written = m.ObjectMeta, m.ResourceVersion
	return nil
}

func setPins(m *v1alpha3.Machine, pins v1alpha3.PinnedKeys) {
	if _, had := m.Annotations[v1alpha3.HostKeysAnnotation]; had || pins.Host != "" || len(pins.Bastions) > 0 {
		m.SetPinnedKeys(pins)
	}
}

// progressInterval spaces the writes that only show progress, so that all Machines together make about four a second.
func (r *MachineReconciler) progressInterval() time.Duration {
	return max(2*time.Second, time.Duration(r.runner.Running())*250*time.Millisecond)
}

func (r *MachineReconciler) writeStatus(ctx context.Context, stored *v1alpha3.Machine, d *decision) error {
	busy, interval := d.running() || d.start != "" || d.status.Phase == v1alpha3.PhaseJoining, r.progressInterval()
	if equality.Semantic.DeepEqual(stored.Status, *d.status) {
		if d.status.Step != "" {
			d.wake(d.now.Add(interval))
		}
		return nil
	}
	if due := d.memory.writtenAt.Add(interval); busy && d.now.Before(due) && onlyProgress(d) {
		d.wake(due)
		return nil
	}
	if err := r.client.Status().Update(ctx, d.machine); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	d.memory.written, d.memory.writtenAt = d.machine.ResourceVersion, d.now
	return nil
}

// onlyProgress reports whether the new status can wait: it says that a login has begun, which step has,
// or what a new kubelet is still busy with.
func onlyProgress(d *decision) bool {
	was, now := d.before, *d.status
	if d.task != nil && d.task.Done || d.patchedNode != nil || len(d.events) > 0 {
		return false
	}
	if was.Phase == "" {
		return now.Phase == v1alpha3.PhasePending
	}
	if (was.Step == "") != (now.Step == "") {
		return false
	}
	// The conditions repeat the message, and what else changes them changes the phase or can wait as well.
	now.Step, now.Transfer, now.Message, now.Conditions, now.KubernetesVersion = was.Step, was.Transfer, was.Message, was.Conditions, was.KubernetesVersion
	return (was.Step != "" || was.Phase == v1alpha3.PhaseJoining) && equality.Semantic.DeepEqual(was, now)
}

// publish sends out the Events, logs and metrics of a decision that has been stored.
func (r *MachineReconciler) publish(ctx context.Context, d *decision) {
	for _, e := range d.events {
		r.events.Eventf(d.machine, nil, e.kind, string(e.reason), "Reconcile", "%s", e.message)
		ctrl.LoggerFrom(ctx).Info(e.message, "reason", e.reason, "phase", d.status.Phase)
	}
	if d.failed != "" {
		metrics.Failures.WithLabelValues(string(d.failed)).Inc()
	}
	mem := d.memory
	mem.phase = d.status.Phase
	if mem.phase == v1alpha3.PhaseReady && !mem.joinBegan.IsZero() {
		if d.before.Phase == v1alpha3.PhaseProvisioning || d.before.Phase == v1alpha3.PhaseJoining {
			metrics.TimeToReady.Observe(d.now.Sub(mem.joinBegan).Seconds())
		}
		mem.joinBegan = time.Time{}
	}
}
