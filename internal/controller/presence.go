package controller

import (
	"context"
	"os"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// joinPrefix begins the identity of a controller that machina join runs, which serves no Machine but its own.
const joinPrefix = "machina-join_"

// Presence says who holds the lease.
type Presence struct {
	// Controller is one that looks after every Machine, and Join one that machina join runs.
	Controller, Join bool
}

// FindPresence reads the lease. It takes this machine's clock to agree with the controller's.
func FindPresence(ctx context.Context, kube kubernetes.Interface) (Presence, error) {
	lease, err := kube.CoordinationV1().Leases(v1alpha3.Namespace).Get(ctx, v1alpha3.LeaderLease, metav1.GetOptions{})
	if err != nil {
		return Presence{}, client.IgnoreNotFound(err)
	}
	holder, life := ptr.Deref(lease.Spec.HolderIdentity, ""), time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
	if holder == "" || lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) >= life {
		return Presence{}, nil
	}
	joins := strings.HasPrefix(holder, joinPrefix)
	return Presence{Controller: !joins, Join: joins}, nil
}

// newLock is the one lease that every controller must hold in order to act.
func newLock(rc *rest.Config, onlyJoins bool) (resourcelock.Interface, error) {
	host, _ := os.Hostname() // it is only for people
	identity := host + "_" + string(uuid.NewUUID())
	if onlyJoins {
		identity = joinPrefix + identity
	}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, v1alpha3.Namespace, v1alpha3.LeaderLease, resourcelock.ResourceLockConfig{Identity: identity}, rc, 10*time.Second)
}
