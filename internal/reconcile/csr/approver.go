package csr

import (
	"context"
	"fmt"
	"sync"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/excerpt"
)

type approver struct {
	client client.Client
	live   client.Reader
	events events.EventRecorder
	info   cluster.ClusterInfo
	joins  *Joins

	// acted has what was last done about each CSR that the cache shows as pending. A joining Machine changes
	// often, and each change would otherwise repeat a warning, or an approval that the cache has yet to see.
	acted sync.Map
}

type act struct {
	csr    types.UID
	action action
	why    string
}

func (a *approver) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	csr, err := find[certificatesv1.CertificateSigningRequest](ctx, a.client, req.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	if csr == nil || decided(csr) {
		a.acted.Delete(req.Name)
		return ctrl.Result{}, nil
	}
	stored, _ := a.acted.Load(csr.Name)
	last, _ := stored.(act)
	if last.csr == csr.UID && (last.action == approve || last.action == deny) {
		return ctrl.Result{}, nil
	}

	v, err := a.judge(ctx, parse(csr))
	if err != nil {
		return ctrl.Result{}, err
	}
	this := act{csr.UID, v.action, v.why}
	if v.action == leave || this == last {
		return ctrl.Result{}, nil
	}
	switch err := a.carryOut(ctx, csr, v); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // Someone else changed it, and that event is on its way.
	case err != nil:
		return ctrl.Result{}, err
	}
	a.acted.Store(csr.Name, this)
	return ctrl.Result{}, nil
}

// judge trusts the cache to say that a request is not machina's, since any change to that wakes the request again,
// and to approve a serving certificate. It refuses nothing, and hands out no node's identity, without a live read.
func (a *approver) judge(ctx context.Context, r request) (verdict, error) {
	machines, err := a.candidateNames(ctx, r)
	if err != nil {
		return verdict{}, err
	}
	f, err := a.gather(ctx, a.client, r, machines)
	if err != nil {
		return verdict{}, err
	}
	if v := decide(r, f, a.info); v.action == leave || v.action == approve && r.SignerName == servingSigner {
		return v, nil
	}
	if f, err = a.gather(ctx, a.live, r, machines); err != nil {
		return verdict{}, err
	}
	return decide(r, f, a.info), nil
}

func (a *approver) carryOut(ctx context.Context, csr *certificatesv1.CertificateSigningRequest, v verdict) error {
	switch v.action {
	case approve:
		return a.answer(ctx, csr, certificatesv1.CertificateApproved, v.why)
	case deny:
		if err := a.answer(ctx, csr, certificatesv1.CertificateDenied, v.why); err != nil {
			return err
		}
		a.warn(csr, v, "denied")
	case hold:
		a.warn(csr, v, "left pending")
	}
	return nil
}

func (a *approver) answer(ctx context.Context, csr *certificatesv1.CertificateSigningRequest, answer certificatesv1.RequestConditionType, why string) error {
	csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: answer, Status: corev1.ConditionTrue, Reason: "Machina" + string(answer), Message: why,
	})
	if err := a.client.SubResource("approval").Update(ctx, csr); err != nil {
		return fmt.Errorf("mark CSR %s as %s: %w", csr.Name, answer, err)
	}
	ctrl.LoggerFrom(ctx).V(1).Info("Answered a CSR", "answer", answer, "signer", csr.Spec.SignerName, "why", why)
	return nil
}

// warn puts the Event on the Machine, where people look, if there is one.
func (a *approver) warn(csr *certificatesv1.CertificateSigningRequest, v verdict, outcome string) {
	var regarding, related runtime.Object = csr, nil
	if v.machine != nil {
		regarding, related = v.machine, csr
	}
	// The requester wrote part of this.
	note := excerpt.Head(fmt.Sprintf("CSR %+.100q was %s: %s", csr.Name, outcome, v.why), excerpt.MaxEventNote)
	a.events.Eventf(regarding, related, corev1.EventTypeWarning, string(v1alpha3.ReasonCertificateRefused), "ApproveCertificate", "%s", note)
}
