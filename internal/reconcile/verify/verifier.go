// Package verify proves that a node works, by starting a pod on it and reading that pod's log through the API server.
// That takes the pull, the runtime, cgroups, the pod network, kubelet's port and its serving certificate.
package verify

import (
	"context"
	"sync"
	"time"

	"unbounded-kube.io/machina/internal/reconcile/runner"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
)

const (
	// sweepInterval is how soon a pod goes that could not be deleted when its proof ended.
	sweepInterval = time.Minute
	deleteTimeout = 3 * time.Second
)

// Request asks for a proof of one Machine's node.
type Request struct {
	Machine, Node string
	UID           types.UID
	Image         string
	// ImageIsAGuess says that the node may have no way to pull it, and be none the worse for that.
	ImageIsAGuess bool
	// Timeout is how long the pod may take to start.
	Timeout time.Duration
	// Occasion tells requests apart that are otherwise alike, so that a proof from before a retry is not taken for its answer.
	Occasion string
}

// Outcome is how a proof ended.
type Outcome struct {
	Result  v1alpha3.VerificationResult
	Reason  v1alpha3.Reason
	Message string
}

// Proof is one that is under way, or has ended and not yet been forgotten.
type Proof = runner.Chore[Request, Outcome]

// Verifier runs proofs in the background, at most one for each Machine. It is safe for concurrent use.
type Verifier struct {
	runner.Chores[Request, Outcome]
	kube    kubernetes.Interface
	running sync.WaitGroup
	pods    sync.Map // the names of those that are in use
}

// New returns a Verifier that calls wake, which must not block, when a proof has ended.
func New(kube kubernetes.Interface, wake func(machine string)) *Verifier {
	return &Verifier{Chores: runner.Chores[Request, Outcome]{Wake: wake}, kube: kube}
}

// Prove starts a proof, which lasts no longer than ctx.
func (v *Verifier) Prove(ctx context.Context, r Request) {
	pod := "machina-verify-" + rand.String(10)
	v.pods.Store(pod, true)
	v.running.Add(1)
	v.Begin(ctx, r.Machine, r, func(ctx context.Context, tell func(Outcome)) Outcome {
		defer v.running.Done()
		defer v.pods.Delete(pod)
		defer v.deletePod(ctx, pod)
		return prove(ctx, v.kube, pod, r, tell)
	})
}

// Start deletes the pods that no proof has, such as those of a controller that died, until ctx ends.
// It then waits for the proofs, whose contexts must end too, to delete their own.
func (v *Verifier) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, v.sweep, sweepInterval)
	v.running.Wait()
	return nil
}

func (v *Verifier) sweep(ctx context.Context) {
	pods, err := v.kube.CoreV1().Pods(v1alpha3.Namespace).List(ctx, metav1.ListOptions{LabelSelector: v1alpha3.VerifyLabel})
	if err != nil {
		return // it is tried again
	}
	for _, pod := range pods.Items {
		if _, inUse := v.pods.Load(pod.Name); !inUse {
			v.deletePod(ctx, pod.Name)
		}
	}
}

// deletePod gives no grace, so that the pod does not linger on a node that is down.
func (v *Verifier) deletePod(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
	defer cancel()
	if err := v.kube.CoreV1().Pods(v1alpha3.Namespace).Delete(ctx, name, *metav1.NewDeleteOptions(0)); client.IgnoreNotFound(err) != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not delete a pod", "pod", name)
	}
}
