// Package csr approves the certificate requests of machina's own nodes: the first client certificate,
// which ties a token to one node name, and serving certificates, which Kubernetes never approves.
package csr

import (
	"context"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
)

const (
	// NodeNameIndex is the cache's index of Machines by NodeName(). Whoever calls Setup registers it.
	NodeNameIndex = "nodeName"

	uidIndex = "csr.machineUID"
	// pendingIndex files each undecided CSR under its node's name, and under anyNode.
	pendingIndex = "csr.pendingFor"
	anyNode      = "*"
)

// Setup adds the approver to the manager.
func Setup(mgr ctrl.Manager, info cluster.ClusterInfo, joins *Joins, workers int) error {
	ctx, indexer := context.Background(), mgr.GetFieldIndexer()
	byUID := func(o client.Object) []string { return []string{string(o.GetUID())} }
	if err := indexer.IndexField(ctx, &v1alpha3.Machine{}, uidIndex, byUID); err != nil {
		return fmt.Errorf("index Machines by UID: %w", err)
	}
	if err := indexer.IndexField(ctx, &certificatesv1.CertificateSigningRequest{}, pendingIndex, pendingFor); err != nil {
		return fmt.Errorf("index pending CSRs: %w", err)
	}

	a := &approver{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("machina"),
		info: info, joins: joins,
	}
	ownerChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.(*corev1.Node).Spec.ProviderID != e.ObjectNew.(*corev1.Node).Spec.ProviderID
	}}
	byMachine := a.wake(func(o client.Object) string { return o.(*v1alpha3.Machine).NodeName() })
	return ctrl.NewControllerManagedBy(mgr).
		Named("csr").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&certificatesv1.CertificateSigningRequest{}).
		Watches(&v1alpha3.Machine{}, byMachine).
		WatchesRawSource(source.Channel(joins.begun, byMachine)).
		Watches(&corev1.Node{}, a.wake(client.Object.GetName), builder.WithPredicates(ownerChanged)).
		Watches(&v1alpha3.MachinePool{}, a.wake(func(client.Object) string { return anyNode }),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(a)
}

// wake enqueues the pending CSRs of the node that an object concerns.
func (a *approver) wake(nodeName func(client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []ctrl.Request {
		var pending certificatesv1.CertificateSigningRequestList
		if err := a.client.List(ctx, &pending, client.MatchingFields{pendingIndex: nodeName(o)}, client.UnsafeDisableDeepCopy); err != nil {
			if ctx.Err() == nil {
				ctrl.LoggerFrom(ctx).Error(err, "Cannot list pending CSRs")
			}
			return nil
		}
		requests := make([]ctrl.Request, len(pending.Items))
		for i := range pending.Items {
			requests[i].Name = pending.Items[i].Name
		}
		return requests
	})
}

func pendingFor(o client.Object) []string {
	csr := o.(*certificatesv1.CertificateSigningRequest)
	if decided(csr) {
		return nil
	}
	return []string{parse(csr).nodeName(), anyNode}
}

func decided(csr *certificatesv1.CertificateSigningRequest) bool {
	return slices.ContainsFunc(csr.Status.Conditions, func(c certificatesv1.CertificateSigningRequestCondition) bool {
		return c.Type == certificatesv1.CertificateApproved || c.Type == certificatesv1.CertificateDenied || c.Type == certificatesv1.CertificateFailed
	})
}

// Transform is the cache's transform for CSRs. A decided one lingers for an hour, two for each host that joins,
// and all that is kept of it is that it was decided.
func Transform(object any) (any, error) {
	csr, ok := object.(*certificatesv1.CertificateSigningRequest)
	if !ok {
		return object, nil
	}
	if !decided(csr) {
		csr.ManagedFields = nil
		return csr, nil
	}
	small := &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: csr.Name, UID: csr.UID, ResourceVersion: csr.ResourceVersion},
	}
	for _, c := range csr.Status.Conditions {
		small.Status.Conditions = append(small.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{Type: c.Type, Status: c.Status})
	}
	return small, nil
}
