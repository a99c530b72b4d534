package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
)

const (
	machines   = "machines"
	pools      = "machinepools"
	operations = "machineoperations"

	// crdPatience is how long the deletion of a CRD may go without one of its objects disappearing.
	crdPatience = 30 * time.Second
)

// deleteCRD orphans every object of a kind, deletes its CRD and waits until that is gone.
func (s *session) deleteCRD(ctx context.Context, plural string) error {
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind(crdKind)
	crd.SetName(plural + "." + v1alpha3.GroupVersion.Group)

	left, err := s.orphanAll(ctx, plural)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		s.say("Orphaned %s: %s", plural, excerpt.List(namesOf(left), 5))
	}
	if err := s.delete(ctx, crd); err != nil {
		return err
	}
	progressed := time.Now()
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		if _, err := s.resource(crd).Get(ctx, crd.GetName(), metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		// A controller that still runs may have put a finalizer back.
		now, err := s.orphanAll(ctx, plural)
		if err != nil {
			return false, err
		}
		if len(now) < len(left) {
			progressed = time.Now()
		}
		if left = now; time.Since(progressed) > crdPatience {
			return false, errors.New("it is still there")
		}
		return false, nil
	})
	if err == nil {
		return nil
	}
	for _, object := range left {
		if held := object.GetFinalizers(); len(held) > 0 {
			return fmt.Errorf("%s is blocked by the finalizer %s, which is not machina's; "+
				"have its owner remove it, then uninstall again", describe(&object), strings.Join(held, ", "))
		}
	}
	return fmt.Errorf("wait for %s to go: %w; run uninstall again to continue", describe(crd), err)
}

// orphanAll returns the objects as it left them.
func (s *session) orphanAll(ctx context.Context, plural string) ([]unstructured.Unstructured, error) {
	if plural == operations {
		return nil, nil // they hold no host
	}
	list, err := s.list(ctx, plural)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range list {
		group.Go(func() error { return orphanOne(ctx, s.own(plural), &list[i]) })
	}
	return list, group.Wait()
}

// orphanOne sets the policy as well as removing the finalizer, so that a controller which
// cannot be stopped from here, because it runs outside the cluster, resets nothing either.
func orphanOne(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	policy := []string{"spec", "deletionPolicy"}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		finalizers := object.GetFinalizers()
		current, _, _ := unstructured.NestedString(object.Object, policy...)
		if current == string(v1alpha3.DeletionOrphan) && !slices.ContainsFunc(finalizers, isOurs) {
			return nil
		}
		object.SetFinalizers(slices.DeleteFunc(finalizers, isOurs))
		if err := unstructured.SetNestedField(object.Object, string(v1alpha3.DeletionOrphan), policy...); err != nil {
			return err
		}
		_, err := client.Update(ctx, object, metav1.UpdateOptions{})
		if apierrors.IsConflict(err) {
			fresh, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			*object = *fresh
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("orphan %s: %w", describe(object), err)
	}
	return nil
}

func (s *session) own(plural string) dynamic.ResourceInterface {
	return s.dynamic.Resource(v1alpha3.GroupVersion.WithResource(plural))
}

// list returns nothing if the CRD is not there.
func (s *session) list(ctx context.Context, plural string) ([]unstructured.Unstructured, error) {
	list, err := s.own(plural).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("list %s: %w", plural, err)
	}
	return list.Items, nil
}

func namesOf(list []unstructured.Unstructured) []string {
	names := make([]string, len(list))
	for i := range list {
		names[i] = list[i].GetName()
	}
	return names
}

func isOurs(finalizer string) bool {
	return finalizer == v1alpha3.Finalizer || finalizer == v1alpha3.AKSFinalizer
}
