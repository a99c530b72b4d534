// Package reconcile decides what to do about each Machine, and is the only writer of its status.
//
// A pass gathers facts, decides without I/O (decide.go and the steps that it calls), and carries the plan out.
// It never waits on a host: operations run in the runner, which wakes the Machine when there is news.
package reconcile

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/budget"
	"unbounded-kube.io/machina/internal/reconcile/runner"
)

// Provisioner runs an operation on a host.
type Provisioner interface {
	Run(context.Context, provision.Operation, provision.Request) (provision.Report, error)
}

// MachineReconciler keeps hosts as their Machines declare. Fill in the exported fields, and call Setup.
type MachineReconciler struct {
	Config      config.Config
	Cluster     cluster.ClusterInfo
	Kube        kubernetes.Interface
	Provisioner Provisioner
	Tokens      *cluster.Tokens
	Versions    *cluster.Versions
	// PodName is the controller's own pod, if it runs in one.
	PodName string

	client   client.Client
	live     client.Reader
	events   events.EventRecorder
	runner   *runner.Runner[note]
	admitter *budget.Admitter
	memories *memories
	// lifetime ends with the controller. Operations run under it, and not under a pass's context.
	lifetime context.Context

	seedMu sync.Mutex
	seeded bool
}

// passTimeout bounds the API calls of one pass.
const passTimeout = time.Minute

// Reconcile is one pass over one Machine.
func (r *MachineReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	if err := r.seedBudget(ctx); err != nil {
		return ctrl.Result{}, err
	}
	stored := &v1alpha3.Machine{}
	if err := r.client.Get(ctx, req.NamespacedName, stored); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	mem := r.memories.get(req.Name)
	if stored.UID != mem.uid || stored.UID == "" {
		if forgotten := r.forget(req.Name); !forgotten || stored.UID == "" {
			return ctrl.Result{}, nil
		}
		mem = newMemory(stored, time.Now(), r.Config.Requeue.Ready)
		r.memories.put(req.Name, mem)
	}
	if task := r.runner.Get(req.Name); cluster.IsOlder(stored, mem.written) || task != nil && cluster.IsOlder(stored, task.Note.written) {
		return ctrl.Result{}, nil // the event for our own write is on its way
	}

	f, err := r.gather(ctx, stored, &mem)
	if err != nil {
		return ctrl.Result{}, err
	}
	d := decide(f)
	switch err := r.carryOut(ctx, stored, d); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ctrl.Result{RequeueAfter: time.Second}, nil // the event for the other write will come sooner
	case err != nil:
		return ctrl.Result{}, err
	}
	r.memories.put(req.Name, mem)
	if d.wakeAt.IsZero() {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{RequeueAfter: max(time.Millisecond, time.Until(d.wakeAt))}, nil
}

// forget drops what is kept about a Machine that is gone. It reports false while its operation is still ending.
func (r *MachineReconciler) forget(name string) bool {
	if task := r.runner.Get(name); task != nil && !task.Done {
		task.Cancel()
		return false
	}
	r.runner.Forget(name)
	r.runner.Withdraw(name)
	if r.memories.get(name).uid != "" {
		r.admitter.Observe(name, budget.Entry{}, false)
		r.memories.put(name, memory{})
	}
	return true
}

// seedBudget tells the admitter of every Machine before the first is reconciled, so that grants survive a restart.
func (r *MachineReconciler) seedBudget(ctx context.Context) error {
	r.seedMu.Lock()
	defer r.seedMu.Unlock()
	if r.seeded {
		return nil
	}
	var machines v1alpha3.MachineList
	if err := r.client.List(ctx, &machines, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range machines.Items {
		m := &machines.Items[i]
		node, _, err := r.findNode(ctx, m)
		if err != nil {
			return err
		}
		r.admitter.Observe(m.Name, ledgerEntry(m, node), false)
		r.memories.put(m.Name, newMemory(m, time.Now(), r.Config.Requeue.Ready))
	}
	r.seeded = true
	return nil
}
