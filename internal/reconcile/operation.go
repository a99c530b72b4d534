package reconcile

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reach"
)

// start hands the plan's operation to the runner.
func (r *MachineReconciler) start(ctx context.Context, d *decision) {
	op, m := d.start, d.machine
	req := provision.Request{Machine: m, Goal: d.goal, NodeReady: isReady(d.node), Observer: &observer{r, m}}
	if d.Spec != nil {
		req.Hooks = d.Spec.Hooks
	}
	if op == provision.Join && d.memory.queuedWith != d.inputs.plain {
		d.memory.joinBegan = d.now
	}
	d.memory.queuedWith, d.memory.loggedAt = "", d.now
	ctrl.LoggerFrom(ctx).V(1).Info("Starting an operation", "operation", op)
	n := note{operation: op, inputs: d.inputs, hadNode: d.node != nil, resumed: d.task == nil && d.before.Step != ""}
	n.mints = d.goal == nil || d.goal.Spec.BootstrapTokenRef == nil
	r.runner.Start(r.lifetime, m.Name, n, func(ctx context.Context) (provision.Report, error) {
		var err error
		if req.Target, err = reach.TargetFor(m, func(name string) (*corev1.Secret, error) { return r.secret(ctx, name) }); err != nil {
			return provision.Report{}, err
		}
		return r.Provisioner.Run(ctx, op, req)
	})
}

// observer connects a running operation to the runner and the cluster.
type observer struct {
	*MachineReconciler
	machine *v1alpha3.Machine
}

func (o *observer) Installing() error { return o.runner.TakeSlot(o.machine.Name) }

func (o *observer) Progress(p provision.Progress) { o.runner.Tell(o.machine.Name, p) }

// Claiming stores the finalizer and the pins before the host is touched.
// It stops the operation if the Machine has moved on since it began.
func (o *observer) Claiming(ctx context.Context, pins v1alpha3.PinnedKeys) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	backoff := retry.DefaultBackoff
	backoff.Steps, backoff.Factor, backoff.Cap = 12, 2, 5*time.Second
	reader := client.Reader(o.client)
	err := retry.RetryOnConflict(backoff, func() error {
		stored := &v1alpha3.Machine{}
		if err := reader.Get(ctx, client.ObjectKeyFromObject(o.machine), stored); err != nil {
			return err
		}
		reader = o.live
		if stored.UID != o.machine.UID || leaving(stored) || stored.Status.Pool != o.machine.Status.Pool {
			return context.Canceled
		}
		// Even a patch that changes nothing is sent: its lock proves that the cache was right.
		m := stored.DeepCopy()
		setPins(m, pins)
		controllerutil.AddFinalizer(m, v1alpha3.Finalizer)
		if err := o.client.Patch(ctx, m, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		o.runner.Annotate(m.Name, func(n *note) { n.written = m.ResourceVersion })
		return nil
	})
	if apierrors.IsNotFound(err) {
		return context.Canceled
	} else if err != nil {
		return failure.Errorf(v1alpha3.ReasonClusterError, "store the finalizer: %w", err)
	}
	return nil
}
