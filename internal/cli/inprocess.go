package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/controller"
)

// servingWait bounds the wait for a certificate that a node may have been told not to ask for.
const servingWait = 15 * time.Second

// standIn joins some Machines from this process, if there is no controller to do it, or once there no longer is.
type standIn struct {
	rc       *rest.Config
	config   config.Config
	find     presenceFinder
	machines []*v1alpha3.Machine
	started  atomic.Bool
}

// while keeps the stand-in ready for as long as do takes.
func (s *standIn) while(ctx context.Context, do func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		err := s.run(ctx)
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

func (s *standIn) run(ctx context.Context) error {
	if err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) { return s.find.isMissing(ctx), nil }); err != nil {
		return err
	}
	var names []string
	for _, m := range s.machines {
		names = append(names, m.Name)
	}
	extensions, err := extensionsFor(s.config, names...)
	if err != nil {
		return err
	}
	s.started.Store(true)
	return controller.RunJoins(ctx, s.rc, s.config, names, extensions...)
}

// awaitServingCertificates keeps the controller until `kubectl logs` works on the nodes that have just joined.
func awaitServingCertificates(ctx context.Context, c client.Client, machines []*v1alpha3.Machine, since time.Time) {
	waiting := map[string]bool{}
	for _, was := range machines {
		if m, err := getMachine(ctx, c, was.Name); err == nil && m.Status.Applied != nil && !m.Status.Applied.IsAdopted() && was.Status.Applied == nil {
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
