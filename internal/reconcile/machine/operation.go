package machine

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/internal/reconcile/disruption"
)

// started is what is kept with an operation while it runs.
type started struct {
	operation provision.Operation
	purpose   disruption.Purpose
	inputs    inputs
	at        time.Time
	// hadNode says that the Node existed before, and so did not get its labels and taints by registering.
	hadNode bool
	// mayLeaveToken says that the operation mints a token, or that one may be left from a controller that died.
	mayLeaveToken bool
	// written is the resourceVersion of the operation's own write to the Machine.
	written string
}

// start hands the plan's operation to the runner.
func (r *Reconciler) start(ctx context.Context, p *plan) {
	op, m, req := p.start.operation, p.machine, p.request
	req.Observer = &observer{r, m}
	ctrl.LoggerFrom(ctx).V(1).Info("Starting an operation", "operation", provision.Name(op))
	_, isStaging := op.(provision.PrepareUpdate)
	admit := p.isExpectedToInstall()
	r.runner.Start(r.lifetime, m.Name, *p.start, !isStaging, func(ctx context.Context) (provision.Report, error) {
		defer r.Joins.End(m)
		var err error
		if req.Target, err = reach.TargetFor(m, cluster.Secrets(ctx, r.client)); err != nil {
			return provision.Report{}, err
		}
		if admit {
			req.Target.BeforeLogin = func() error { return r.runner.Admit(m.Name) }
		}
		return r.Provisioner.Run(ctx, op, req)
	})
}

// isExpectedToInstall is false for a host that has failed before, which must show that it works before it gets a slot.
func (p *plan) isExpectedToInstall() bool {
	s := p.machine.Status
	switch op := p.start.operation.(type) {
	case provision.Join:
		return s.Failure == nil && !p.holdsHost() && p.node == nil
	case provision.PrepareUpdate:
		return s.Failure == nil && op.Goal != nil && !op.Goal.OnlyMoves && s.Applied.Staged != op.Goal.Files()
	}
	return false
}

// observer connects a running operation to the runner and the cluster.
type observer struct {
	*Reconciler
	machine *v1alpha3.Machine
}

func (o *observer) Installing() error { return o.runner.TakeSlot(o.machine.Name) }

func (o *observer) Registering() { o.Joins.Begin(o.machine) }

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
		if stored.UID != o.machine.UID || stored.IsLeaving() || stored.Status.Pool != o.machine.Status.Pool {
			return context.Canceled
		}
		// Even a patch that changes nothing is sent: its lock proves that the cache was right.
		m := stored.DeepCopy()
		setPins(m, pins)
		controllerutil.AddFinalizer(m, v1alpha3.Finalizer)
		if err := o.client.Patch(ctx, m, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		o.runner.Annotate(m.Name, func(n *started) { n.written = m.ResourceVersion })
		return nil
	})
	if apierrors.IsNotFound(err) {
		return context.Canceled
	} else if err != nil {
		return failure.Errorf(v1alpha3.ReasonClusterError, "store the finalizer: %w", err)
	}
	return nil
}
