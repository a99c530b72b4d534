package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// Uninstalling reports whether the CRD of a resource is being deleted. That deletes every object of it,
// and must not be taken as a wish to wipe every host.
func Uninstalling(ctx context.Context, live client.Reader, resource string) (bool, error) {
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	if err := live.Get(ctx, client.ObjectKey{Name: resource + "." + v1alpha3.GroupVersion.Group}, crd); err != nil {
		return false, fmt.Errorf("read the CRD of %s: %w", resource, err)
	}
	return crd.DeletionTimestamp != nil, nil
}

// IsOlder reports whether a cached object is from before the write that gave it resourceVersion.
func IsOlder(cached metav1.Object, resourceVersion string) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), resourceVersion)
	return err == nil && order < 0
}
