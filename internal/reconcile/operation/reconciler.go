// Package operation chooses the Machines of each MachineOperation, and counts what comes of them.
//
// It only adds an entry to each chosen Machine's status.runs. The Machine's own reconciler does everything on the
// host, and keeps the result in that entry, so the status of an operation that is running has the same size for any fleet.
package operation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/metrics"
	"unbounded-kube.io/machina/internal/trouble"
)

const (
	// batching gathers the events of many Machines into one pass, which reads them all.
	batching = 250 * time.Millisecond
	// recheck is for what no event tells of: a script's ConfigMap, and Machines that are not the operation's yet.
	recheck      = 5 * time.Second
	writesAtOnce = 8
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

type reconciler struct {
	client  client.Client
	written cluster.Written
}

// Setup adds the operations' reconciler to the manager.
func Setup(mgr ctrl.Manager, _ func(context.Context) (goal.Defaults, error)) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha3.MachineOperation{}).
		Watches(&v1alpha3.Machine{}, handler.Funcs{
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { wakeOperations(q, e.ObjectOld) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { wakeOperations(q, e.Object) },
		}).
		WithOptions(controller.Options{
			ReconciliationTimeout: time.Minute,
			RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](batching, 10*time.Second),
		}).
		Complete(&reconciler{client: mgr.GetClient(), written: cluster.Written{}})
}

func wakeOperations(q queue, machine client.Object) {
	for _, run := range machine.(*v1alpha3.Machine).Status.Runs {
		q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKey{Name: run.Operation}}, batching)
	}
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var all v1alpha3.MachineOperationList
	if err := r.client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	count(all.Items)
	op := &v1alpha3.MachineOperation{}
	if err := r.client.Get(ctx, req.NamespacedName, op); err != nil || op.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if slices.ContainsFunc(all.Items, func(other v1alpha3.MachineOperation) bool { return startsBefore(&other, op) }) {
		return ctrl.Result{RequeueAfter: batching}, nil
	}
	view, err := Read(ctx, r.client, op)
	if err == nil {
		err = r.annotate(ctx, view)
	}
	if err == nil && op.Status.CompletionTime != nil {
		return r.expire(ctx, op)
	} else if err == nil {
		err = r.pass(ctx, view)
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || errors.Is(err, cluster.ErrCacheIsBehind) {
		return ctrl.Result{RequeueAfter: batching}, nil
	}
	return ctrl.Result{RequeueAfter: recheck}, err
}

func count(all []v1alpha3.MachineOperation) {
	unfinished := 0
	for i := range all {
		if all[i].Status.CompletionTime == nil {
			unfinished++
		}
	}
	metrics.MachineOperations.WithLabelValues("unfinished").Set(float64(unfinished))
	metrics.MachineOperations.WithLabelValues("failed").Set(float64(len(trouble.FailedOperations(all))))
}

// startsBefore orders two new operations, so that those of one second reach each Machine in the order in which they were made.
func startsBefore(a, b *v1alpha3.MachineOperation) bool {
	isNew := func(op *v1alpha3.MachineOperation) bool {
		return op.Status.Message == "" && op.DeletionTimestamp == nil
	}
	_, aIsStarting := annotated(a, v1alpha3.StartedAnnotation)
	_, bIsStarting := annotated(b, v1alpha3.StartedAnnotation)
	switch {
	case !isNew(a) || !isNew(b) || a.Name == b.Name:
		return false
	case !a.CreationTimestamp.Equal(&b.CreationTimestamp):
		return a.CreationTimestamp.Before(&b.CreationTimestamp)
	case aIsStarting != bIsStarting:
		return aIsStarting
	}
	return cluster.IsOlder(a, b.ResourceVersion)
}

// expire deletes an operation that has ended, when its time is up.
func (r *reconciler) expire(ctx context.Context, op *v1alpha3.MachineOperation) (ctrl.Result, error) {
	ttl := op.Spec.TTLSecondsAfterFinished
	if ttl == nil {
		return ctrl.Result{}, nil
	}
	if left := time.Until(op.Status.CompletionTime.Add(time.Duration(*ttl) * time.Second)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(r.client.Delete(ctx, op, client.Preconditions{UID: &op.UID, ResourceVersion: &op.ResourceVersion}))
}

func (r *reconciler) pass(ctx context.Context, view View) error {
	machines, err := r.written.Machines(ctx, r.client)
	if err != nil {
		return err
	}
	op, d := view.MachineOperation, Decide(view, machines, time.Now())
	if err := r.assign(ctx, d.Assign); err != nil || equality.Semantic.DeepEqual(d.Status, op.Status) {
		return err
	}
	if op.Status = d.Status; d.Status.CompletionTime != nil {
		ctrl.LoggerFrom(ctx).Info("The operation has ended: " + d.Status.Message)
	}
	return r.client.Status().Update(ctx, op)
}

// assign goes on past a conflict, so that the next pass has less to do.
func (r *reconciler) assign(ctx context.Context, machines []*v1alpha3.Machine) error {
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	for _, m := range machines {
		group.Go(func() error { return r.client.Status().Update(ctx, m) })
	}
	err := group.Wait()
	for _, m := range machines {
		r.written[m.Name] = m.ResourceVersion
	}
	return err
}

// annotate keeps outside status what a restore must not lose.
func (r *reconciler) annotate(ctx context.Context, view View) error {
	op, before := view.MachineOperation, view.DeepCopy()
	if view.Problem == "" {
		metav1.SetMetaDataAnnotation(&op.ObjectMeta, v1alpha3.StartedAnnotation, op.Name+"/"+view.ID())
	}
	if len(op.Status.Conditions) > 0 {
		metav1.SetMetaDataAnnotation(&op.ObjectMeta, v1alpha3.EndedAnnotation, op.Name+"/"+op.Status.Conditions[0].Type)
	}
	if maps.Equal(op.Annotations, before.Annotations) {
		return nil
	}
	return r.client.Patch(ctx, op, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
