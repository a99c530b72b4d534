// Package pool decides which Machines are members of each MachinePool.
//
// It writes only a Machine's standing (status.pool and status.membership), under an optimistic lock,
// so two pools never hold one Machine. The Machine's own reconciler does everything on the host.
package pool

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/metrics"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

// batching gathers the events of many Machines into one pass, each of which reads them all.
const batching = 250 * time.Millisecond

// batchingOf grows with the pool, as do the work of a pass and the status that it writes.
func batchingOf(pool *v1alpha3.MachinePool) time.Duration {
	return max(batching, time.Duration(pool.Status.Replicas)*3*time.Millisecond)
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

type reconciler struct {
	client          client.Client
	live            client.Reader
	events          events.EventRecorder
	currentDefaults func(context.Context) (goal.Defaults, error)
	written         cluster.Written
}

// Setup adds the pools' reconciler to the manager.
func Setup(mgr ctrl.Manager, currentDefaults func(context.Context) (goal.Defaults, error)) error {
	r := &reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("machina"), currentDefaults: currentDefaults, written: cluster.Written{}}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha3.MachinePool{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha3.Machine{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { r.wakePools(ctx, q, e.Object) },
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { r.wakePools(ctx, q, e.ObjectOld, e.ObjectNew) },
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { r.wakePools(ctx, q, e.Object) },
		}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(r.poolsThatName)).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.poolsThatName)).
		WithOptions(controller.Options{
			ReconciliationTimeout: time.Minute,
			RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](batching, 10*time.Second),
		}).
		Complete(r)
}

func (r *reconciler) poolsThatName(ctx context.Context, source client.Object) []ctrl.Request {
	var requests []ctrl.Request
	for _, name := range cluster.PoolsThatName(ctx, r.client, source.GetName()) {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Name: name}})
	}
	return requests
}

func (r *reconciler) wakePools(ctx context.Context, q queue, versions ...client.Object) {
	var pools v1alpha3.MachinePoolList
	if err := r.client.List(ctx, &pools, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list MachinePools")
	}
	for i := range pools.Items {
		pool := &pools.Items[i]
		if slices.ContainsFunc(versions, func(o client.Object) bool {
			m := o.(*v1alpha3.Machine)
			return m.Status.Pool == pool.Name || m.Spec.Kubernetes == nil && goal.Selector(pool)(m)
		}) {
			q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(pool)}, batchingOf(pool))
		}
	}
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pool := &v1alpha3.MachinePool{}
	if err := r.client.Get(ctx, req.NamespacedName, pool); err != nil {
		metrics.PoolMachines.DeletePartialMatch(prometheus.Labels{"pool": req.Name})
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	wait, err := r.pass(ctx, pool)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || errors.Is(err, cluster.ErrCacheIsBehind) {
		return ctrl.Result{RequeueAfter: batching}, nil
	}
	return ctrl.Result{RequeueAfter: wait}, err
}

func (r *reconciler) pass(ctx context.Context, pool *v1alpha3.MachinePool) (wait time.Duration, err error) {
	orphans, err := r.orphans(ctx, pool)
	if err != nil {
		return 0, err
	}
	if pool.DeletionTimestamp == nil {
		if err := r.patchFinalizer(ctx, pool, controllerutil.AddFinalizer); err != nil {
			return 0, err
		}
	}
	o := Observation{Now: time.Now(), Pool: pool, Orphans: orphans}
	if o.Machines, err = r.written.Machines(ctx, r.client); err != nil {
		return 0, err
	}
	if o.Defaults, err = r.currentDefaults(ctx); err != nil {
		return 0, err
	}
	if o.Defaults.Sources, err = cluster.ReadSources(ctx, r.client, &pool.Spec.Template); err != nil {
		return 0, err
	}
	if o.Nodes, err = r.membersNodes(ctx, pool, o.Machines); err != nil {
		return 0, err
	}

	d := decide(o)
	for _, m := range d.moves {
		if err := r.move(ctx, pool, m); err != nil {
			return 0, err
		}
	}
	if orphans || pool.DeletionTimestamp != nil && len(d.leaving) == 0 && d.unknown == 0 {
		return 0, r.patchFinalizer(ctx, pool, controllerutil.RemoveFinalizer)
	}
	if err := r.writeStatus(ctx, pool, d); err != nil {
		return 0, err
	}
	// No event tells of a new version of the API server, which may end a skew.
	d.wake(d.now.Add(time.Minute))
	return max(batching, time.Until(d.wakeAt)), nil
}

func (r *reconciler) membersNodes(ctx context.Context, pool *v1alpha3.MachinePool, machines []v1alpha3.Machine) (map[string]*corev1.Node, error) {
	found := map[string]*corev1.Node{}
	for i := range machines {
		m := &machines[i]
		if m.Status.Pool != pool.Name {
			continue
		}
		node := &corev1.Node{}
		if err := r.client.Get(ctx, client.ObjectKey{Name: m.NodeName()}, node, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if nodes.IsOwnedBy(node, m) {
			found[m.Name] = node
		}
	}
	return found, nil
}

func (r *reconciler) orphans(ctx context.Context, pool *v1alpha3.MachinePool) (bool, error) {
	if pool.DeletionTimestamp == nil || pool.Spec.DeletionPolicy == v1alpha3.DeletionOrphan {
		return pool.DeletionTimestamp != nil, nil
	}
	return cluster.Uninstalling(ctx, r.live, "machinepools")
}

func (r *reconciler) patchFinalizer(ctx context.Context, pool *v1alpha3.MachinePool, change func(client.Object, string) bool) error {
	before := pool.DeepCopy()
	if !change(pool, v1alpha3.Finalizer) {
		return nil
	}
	return r.client.Patch(ctx, pool, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r *reconciler) move(ctx context.Context, pool *v1alpha3.MachinePool, mv Move) error {
	m := mv.Machine.DeepCopy()
	m.Status.Pool, m.Status.Membership = pool.Name, mv.Membership
	if err := r.client.Status().Update(ctx, m); err != nil {
		return err
	}
	r.written[m.Name] = m.ResourceVersion
	kind := corev1.EventTypeWarning
	if mv.reason == v1alpha3.ReasonClaimed || mv.reason == v1alpha3.ReasonReleased {
		kind = corev1.EventTypeNormal
	}
	r.tell(ctx, pool, m, kind, mv.reason, mv.message)
	return nil
}

func (r *reconciler) writeStatus(ctx context.Context, pool *v1alpha3.MachinePool, d *decision) error {
	s := d.status()
	for state, n := range map[string]int32{
		"desired": int32(d.desired), "current": s.Replicas, "ready": s.ReadyReplicas, "up_to_date": s.UpToDateReplicas, "spare": s.Spares, "out_of_service": s.OutOfService,
		"awaiting_spare": int32(count(d.members, func(h host) bool { return h.stale && d.surgeWaits })),
		"changing":       int32(count(d.members, func(h host) bool { return h.isChanging() && !h.ready })),
	} {
		metrics.PoolMachines.WithLabelValues(pool.Name, state).Set(float64(n))
	}
	if equality.Semantic.DeepEqual(s, pool.Status) {
		return nil
	}
	newlyHalted := d.halted != "" && pool.Status.Message != s.Message
	pool.Status = s
	if err := r.client.Status().Update(ctx, pool); err != nil {
		return err
	}
	if newlyHalted {
		r.tell(ctx, pool, pool, corev1.EventTypeWarning, v1alpha3.ReasonRolledBack, d.halted)
	}
	return nil
}

func (r *reconciler) tell(ctx context.Context, pool *v1alpha3.MachinePool, related client.Object, kind string, reason v1alpha3.Reason, message string) {
	r.events.Eventf(pool, related, kind, string(reason), "Reconcile", "%s", excerpt.Head(message, excerpt.MaxEventNote))
	ctrl.LoggerFrom(ctx).Info(message, "reason", reason)
}
