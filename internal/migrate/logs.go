package migrate

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/logs"
)

// Logs moves what 09cfaa1 and 4b1925f kept in ConfigMaps to Secrets, since it may quote anything that a script printed.
func Logs(ctx context.Context, c client.Client) error {
	var all corev1.ConfigMapList
	if err := c.List(ctx, &all, client.InNamespace(v1alpha3.Namespace), client.HasLabels{v1alpha3.MachineLabel}); err != nil {
		return err
	}
	for i := range all.Items {
		old := &all.Items[i]
		if machine := old.Labels[v1alpha3.MachineLabel]; old.Name != logs.NameOf(machine) && (old.Labels[v1alpha3.OperationLabel] == "" || !strings.HasPrefix(old.Name, "machina-run-")) {
			continue
		}
		log := logs.Log{Text: old.Data["log"], Failed: old.Data["failed"], Result: old.Data["result"]}
		secret := log.Secret(metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Labels: old.Labels, OwnerReferences: old.OwnerReferences})
		if err := c.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		if err := c.Delete(ctx, old); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
