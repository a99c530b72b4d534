package preview

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/fields"
)

const (
	strict         = client.FieldValidation(metav1.FieldValidationStrict)
	requestsAtOnce = 16
)

// Change is what applying a manifest does to its object.
type Change string

// The changes, in kubectl's words.
const (
	Created    Change = "created"
	Configured Change = "configured"
	Unchanged  Change = "unchanged"
)

// Object is one as the API server would store it.
type Object struct {
	Key
	Change Change `json:"change"`
	// Fields name what differs in one that is configured. What a Secret or a ConfigMap holds is only said to have changed.
	Fields []string `json:"fields,omitempty"`

	stored *unstructured.Unstructured
}

// DryRun has the API server apply each manifest without storing it. Its error has every refusal.
func DryRun(ctx context.Context, c client.Client, manifests []Manifest) ([]Object, error) {
	objects, errs := make([]Object, len(manifests)), make([]error, len(manifests))
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i, m := range manifests {
		group.Go(func() (err error) {
			if m.GetKind() == "Secret" {
				err = checkSecret(m)
			}
			if err == nil {
				objects[i], err = dryRun(ctx, c, m)
				err = serverRefusal(m, err)
			}
			if err != nil {
				errs[i] = fmt.Errorf("%s: %s: %w", m.File, m.key(), err)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return objects, errors.Join(errs...)
}

func dryRun(ctx context.Context, c client.Client, m Manifest) (Object, error) {
	o := Object{Key: m.key(), Change: Created, stored: m.DeepCopy()}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(m.GroupVersionKind())
	err := c.Get(ctx, client.ObjectKeyFromObject(m), live)
	if apierrors.IsNotFound(err) {
		return o, c.Create(ctx, o.stored, client.DryRunAll, strict)
	} else if err != nil {
		return o, err
	}
	if err := patch(ctx, c, o.stored, live); err != nil {
		return o, err
	}
	if o.Change = Configured; equality.Semantic.DeepEqual(declared(live), declared(o.stored)) {
		o.Change = Unchanged
	}
	o.Fields = fields.Differences(fieldsOf(live), fieldsOf(o.stored))
	return o, nil
}

func fieldsOf(o *unstructured.Unstructured) []v1alpha3.Field {
	all := fields.Of("", declared(o).Object)
	for i, f := range all {
		if o.GetKind() == "Secret" || o.GetKind() == "ConfigMap" {
			all[i] = fields.Hidden(f.Name, f.Value+f.Digest)
		}
	}
	return all
}

// patch applies the way that the object has been applied before, so that a field which has left the file leaves the object.
func patch(ctx context.Context, c client.Client, o, live *unstructured.Unstructured) error {
	// A file that was exported from the cluster has these, and they are out of date.
	o.SetResourceVersion("")
	o.SetManagedFields(nil)
	text, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	if manager := applyManager(live); manager != "" {
		return c.Patch(ctx, o, client.RawPatch(types.ApplyPatchType, text), client.FieldOwner(manager), client.ForceOwnership, client.DryRunAll, strict)
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return err
	}
	merge, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), text, current)
	if err != nil {
		return err
	}
	return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, merge), client.DryRunAll, strict)
}

// applyManager names whoever applies the object on the server's side, as Flux does. Of several, it is the one that owns most.
func applyManager(live *unstructured.Unstructured) (manager string) {
	most := 0
	for _, entry := range live.GetManagedFields() {
		isOwnCommand := strings.HasPrefix(entry.Manager, "machina")
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && entry.FieldsV1.Size() > most && !isOwnCommand {
			manager, most = entry.Manager, entry.FieldsV1.Size()
		}
	}
	return manager
}

// declared leaves out what changes without anybody's asking.
func declared(o *unstructured.Unstructured) *unstructured.Unstructured {
	o = o.DeepCopy()
	unstructured.RemoveNestedField(o.Object, "status")
	labels, annotations := o.GetLabels(), o.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	unstructured.RemoveNestedField(o.Object, "metadata")
	if o.SetLabels(labels); len(annotations) > 0 {
		o.SetAnnotations(annotations)
	}
	return o
}
