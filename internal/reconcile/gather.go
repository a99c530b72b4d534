package reconcile

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/internal/reconcile/csr"
	"unbounded-kube.io/machina/internal/reconcile/drain"
	"unbounded-kube.io/machina/internal/reconcile/goals"
)

func (r *MachineReconciler) gather(ctx context.Context, stored *v1alpha3.Machine, mem *memory) (facts, error) {
	f := facts{
		config: &r.Config, machine: stored.DeepCopy(), memory: mem, admitter: r.admitter,
		task: r.runner.Get(stored.Name), queued: r.runner.Queued(stored.Name),
	}
	server, err := r.Versions.Server(ctx)
	if err != nil {
		return f, err
	}
	f.today = goals.Today(server, r.Cluster, r.Config)
	if f.node, f.nameTaken, err = r.findNode(ctx, stored); err != nil {
		return f, err
	}
	if f.pool, err = r.findPool(ctx, stored, f); err != nil {
		return f, err
	}
	for _, name := range reach.SecretNames(&stored.Spec.SSH) {
		secret, err := r.secret(ctx, name)
		if client.IgnoreNotFound(err) != nil {
			return f, err
		}
		f.secrets += hashSecret(secret)
	}
	if f.deleting() && f.holdsHost() {
		if f.uninstalling, err = cluster.Uninstalling(ctx, r.live, "machines"); err != nil {
			return f, err
		}
	}
	f.drain = r.drainPass(ctx, f)
	f.now = time.Now()
	return f, nil
}

func (r *MachineReconciler) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, r.client.Get(ctx, client.ObjectKey{Namespace: v1alpha3.Namespace, Name: name}, secret)
}

// findNode returns the Machine's own Node, or else says who has its name.
func (r *MachineReconciler) findNode(ctx context.Context, m *v1alpha3.Machine) (node *corev1.Node, takenBy string, err error) {
	node, name := &corev1.Node{}, m.NodeName()
	switch err := r.client.Get(ctx, client.ObjectKey{Name: name}, node); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, "", err
	case node.Spec.ProviderID == m.ProviderID():
		return node, "", nil
	default:
		return nil, fmt.Sprintf("Node %s exists and is not this Machine's; delete that Node if it is stale, or create the Machine under another name or with kubernetes.nodeRef", name), nil
	}
	var rivals v1alpha3.MachineList
	if err := r.client.List(ctx, &rivals, client.MatchingFields{csr.NodeNameIndex: name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, "", err
	}
	for i := range rivals.Items {
		if rival := &rivals.Items[i]; comesFirst(rival, m) {
			return nil, fmt.Sprintf("Machine %s has the node name %s; delete it, or create this Machine with another kubernetes.nodeRef", rival.Name, name), nil
		}
	}
	return nil, "", nil
}

func comesFirst(rival, m *v1alpha3.Machine) bool {
	switch {
	case rival.Name == m.Name || m.Status.Applied != nil:
		return false
	case rival.Status.Applied != nil:
		return true
	case rival.Spec.Kubernetes == nil && rival.Status.Pool == "":
		return false
	case rival.CreationTimestamp.Equal(&m.CreationTimestamp):
		return rival.Name < m.Name
	}
	return rival.CreationTimestamp.Before(&m.CreationTimestamp)
}

// findPool also heeds a record that has just been read, for a Machine that was restored without status.
func (r *MachineReconciler) findPool(ctx context.Context, m *v1alpha3.Machine, f facts) (*v1alpha3.MachinePool, error) {
	name := m.Status.Pool
	if name == "" && m.Status.Applied == nil && f.task != nil && f.task.Report.Record != nil {
		name = f.task.Report.Record.Pool
	}
	if name == "" || m.Spec.Kubernetes != nil && !m.Status.Membership.Leaving {
		return nil, nil
	}
	found := &v1alpha3.MachinePool{}
	// The pool is only read, and its status lists every member.
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, found, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// drainPass evicts pods only under a grant that is stored, from a node that is seen to be cordoned.
func (r *MachineReconciler) drainPass(ctx context.Context, f facts) *drain.Result {
	m, disruption := f.machine, f.machine.Status.Disruption
	orphaned := f.deleting() && (f.uninstalling || m.Spec.DeletionPolicy == v1alpha3.DeletionOrphan)
	if disruption == nil || disruption.Stage != v1alpha3.StageDraining || f.node == nil || !f.node.Spec.Unschedulable || m.Spec.Paused || orphaned {
		return nil
	}
	options := drain.Options{Unreachable: !isReady(f.node)}
	if disruption.Kind == v1alpha3.DisruptionUpgrade || disruption.Kind == v1alpha3.DisruptionReboot {
		// The controller's own pod survives the one and returns after the other, and may have nowhere else to go.
		options.Keep = func(p *corev1.Pod) bool { return p.Namespace == v1alpha3.Namespace && p.Name == r.PodName }
	}
	result, err := drain.Pass(ctx, r.Kube, f.node, options)
	if err != nil {
		result = drain.Result{Message: excerpt.Head(err.Error(), excerpt.MaxEventNote)}
	}
	return &result
}

func ownNode(ctx context.Context, reader client.Reader, m *v1alpha3.Machine) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := reader.Get(ctx, client.ObjectKey{Name: m.NodeName()}, node); err != nil || node.Spec.ProviderID != m.ProviderID() {
		return nil, client.IgnoreNotFound(err)
	}
	return node, nil
}
