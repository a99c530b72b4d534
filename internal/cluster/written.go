package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// ErrCacheIsBehind keeps a reconciler from doing twice what it has just done.
var ErrCacheIsBehind = errors.New("the cache does not show the last writes yet")

// Written has the resourceVersion of each Machine that a reconciler has written, and that the cache has yet to show.
// It is for a reconciler with one worker.
type Written map[string]string

// Machines lists them all by name, from a cache that shows those writes. They are not to be changed.
func (w Written) Machines(ctx context.Context, cache client.Reader) ([]v1alpha3.Machine, error) {
	var all v1alpha3.MachineList
	if err := cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range all.Items {
		if IsOlder(&all.Items[i], w[all.Items[i].Name]) {
			return nil, ErrCacheIsBehind
		}
	}
	clear(w)
	slices.SortFunc(all.Items, func(a, b v1alpha3.Machine) int { return cmp.Compare(a.Name, b.Name) })
	return all.Items, nil
}
