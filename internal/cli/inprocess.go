package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
)

const (
	// signOfLife is how long a controller takes at most to write to a new Machine, unless it is very busy.
	signOfLife = 3 * time.Second
	// servingWait bounds the wait for a certificate that a node may have been told not to ask for.
	servingWait = 15 * time.Second
)

// controllerRuns looks at the lease. A controller without leader election holds none, but shows itself by its writes.
func controllerRuns(ctx context.Context, c client.Client, machines []*v1alpha3.Machine, justInstalled bool) (bool, error) {
	var lease coordinationv1.Lease
	if err := c.Get(ctx, client.ObjectKey{Namespace: v1alpha3.Namespace, Name: v1alpha3.LeaderLease}, &lease); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	if s := lease.Spec; ptr.Deref(s.HolderIdentity, "") != "" && s.RenewTime != nil &&
		time.Since(s.RenewTime.Time) < time.Duration(ptr.Deref(s.LeaseDurationSeconds, 0))*time.Second {
		return true, nil
	}
	i := slices.IndexFunc(machines, func(m *v1alpha3.Machine) bool { return m.Status.Phase != v1alpha3.PhaseReady })
	if justInstalled || i < 0 {
		return false, nil
	}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, signOfLife, false, func(ctx context.Context) (bool, error) {
		m, err := getMachine(ctx, c, machines[i].Name)
		return err == nil && m.ResourceVersion != machines[i].ResourceVersion, nil
	})
	return err == nil, ctx.Err()
}

// withController runs a controller for as long as do takes. It holds the lease, so that another would wait for it.
func withController(ctx context.Context, rc *rest.Config, cfg config.Config, do func(context.Context) error) error {
	cfg.EnableLeaderElection, cfg.MetricsAddr, cfg.ProbeAddr = true, "0", "0"
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		err := runController(ctx, rc, cfg)
		if ctx.Err() != nil {
			err = nil
		}
		ended <- err
		stop()
	}()
	err := do(ctx)
	stop()
	if failure := <-ended; failure != nil {
		return errors.Join(errors.New("the controller stopped; the Machines are created, and machina join can be run again"), failure)
	}
	return err
}

// awaitServingCertificates keeps the controller until `kubectl logs` works on the nodes that have just joined.
func awaitServingCertificates(ctx context.Context, c client.Client, machines []*v1alpha3.Machine, since time.Time) {
	waiting := map[string]bool{}
	for _, was := range machines {
		if m, err := getMachine(ctx, c, was.Name); err == nil && m.Status.Applied != nil && was.Status.Applied == nil {
			waiting["system:node:"+m.NodeName()] = true
		}
	}
	// If it never comes, the next controller approves it.
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, servingWait, true, func(ctx context.Context) (bool, error) {
		var requests certificatesv1.CertificateSigningRequestList
		err := c.List(ctx, &requests, client.MatchingFields{"spec.signerName": certificatesv1.KubeletServingSignerName})
		for _, r := range requests.Items {
			if len(r.Status.Conditions) > 0 && r.CreationTimestamp.After(since.Add(-time.Minute)) {
				delete(waiting, r.Spec.Username)
			}
		}
		return len(waiting) == 0, err
	})
}
