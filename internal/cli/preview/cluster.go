package preview

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/reconcile/forecast"
)

// Cluster reads the cluster, with the objects in place of those that are stored. The Input lacks what is not an object.
func Cluster(ctx context.Context, c client.Client, objects []Object) (in forecast.Input, err error) {
	var (
		machines   v1alpha3.MachineList
		pools      v1alpha3.MachinePoolList
		operations v1alpha3.MachineOperationList
		nodes      corev1.NodeList
	)
	if err := errors.Join(c.List(ctx, &machines), c.List(ctx, &pools), c.List(ctx, &operations), c.List(ctx, &nodes)); err != nil {
		return in, err
	}
	in.Nodes, in.SpecsInForce = map[string]*corev1.Node{}, map[string]*v1alpha3.KubernetesSpec{}
	for i := range nodes.Items {
		in.Nodes[nodes.Items[i].Name] = &nodes.Items[i]
	}
	poolsByName := byName(pools.Items)
	for i := range machines.Items {
		m := &machines.Items[i]
		in.SpecsInForce[m.Name] = cluster.SpecOf(m, poolsByName[m.Status.Pool])
	}
	var errs [3]error
	in.Machines, errs[0] = merge(machines.Items, objects, "Machine")
	in.Pools, errs[1] = merge(pools.Items, objects, "MachinePool")
	in.Operations, errs[2] = merge(operations.Items, objects, "MachineOperation")
	if err := errors.Join(errs[:]...); err != nil {
		return in, err
	}
	var refs []cluster.SourceRef
	for i := range in.Machines {
		refs = append(refs, cluster.SourcesOf(in.Machines[i].Spec.Kubernetes)...)
	}
	for i := range in.Pools {
		refs = append(refs, cluster.SourcesOf(&in.Pools[i].Spec.Template)...)
	}
	in.Defaults.Sources, err = cluster.ReadRefs(ctx, overlay{c, objects}, refs...)
	return in, err
}

// pointerTo is the pointer to an API type.
type pointerTo[T any] interface {
	*T
	client.Object
}

func byName[T any, P pointerTo[T]](items []T) map[string]*T {
	found := map[string]*T{}
	for i := range items {
		found[P(&items[i]).GetName()] = &items[i]
	}
	return found
}

// merge returns them in the order of their names.
func merge[T any, P pointerTo[T]](stored []T, objects []Object, kind string) (all []T, err error) {
	merged := byName[T, P](stored)
	for _, o := range objects {
		if o.Kind == kind {
			merged[o.Name] = new(T)
			err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(o.stored.Object, merged[o.Name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		all = append(all, *merged[name])
	}
	return all, err
}

// overlay reads an object from the files if they have it.
type overlay struct {
	client.Client
	objects []Object
}

func (r overlay) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	gvk, err := r.GroupVersionKindFor(into)
	if i := slices.IndexFunc(r.objects, func(o Object) bool { return o.Key == Key{gvk.Kind, key.Name} }); err == nil && i >= 0 {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(r.objects[i].stored.Object, into)
	}
	return r.Client.Get(ctx, key, into, options...)
}

// Concerned names the Machines whose own object is among the given ones, or their pool, or something that their spec names.
func Concerned(in forecast.Input, objects []Object) map[string]bool {
	given, pools, concerned := map[Key]bool{}, byName(in.Pools), map[string]bool{}
	for _, o := range objects {
		given[o.Key] = true
	}
	for i := range in.Machines {
		m := &in.Machines[i]
		concerned[m.Name] = given[Key{"Machine", m.Name}] || given[Key{"MachinePool", m.Status.Pool}] ||
			slices.ContainsFunc(cluster.SourcesOf(cluster.SpecOf(m, pools[m.Status.Pool])), func(ref cluster.SourceRef) bool {
				return ref.Secret && given[Key{"Secret", ref.Name}] || !ref.Secret && given[Key{"ConfigMap", ref.Name}]
			})
	}
	return concerned
}
