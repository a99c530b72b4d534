package reconcile

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// keepLog stores what the scripts printed where `machina logs` reads it: at the end, and now and then before.
// A log that cannot be stored holds nothing up.
func (r *MachineReconciler) keepLog(ctx context.Context, d *decision) {
	if d.task == nil || d.deleting() && d.release {
		return
	}
	text, mem := d.task.Report.Log, d.memory
	if d.running() && d.now.Sub(mem.loggedAt) > r.progressInterval()+2*time.Second {
		text = d.task.Progress.Log
	}
	if text == "" || shortHash(text) == mem.logHash {
		return
	}
	m := d.machine
	cm := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: v1alpha3.LogConfigMapName(m.Name), Labels: map[string]string{v1alpha3.MachineLabel: m.Name},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha3.GroupVersion.String(), Kind: "Machine", Name: m.Name, UID: m.UID}},
		},
		Data: map[string]string{v1alpha3.LogKey: text},
	}
	if err := r.storeLog(ctx, cm, mem.logHash != ""); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not store the log")
		return
	}
	mem.logHash, mem.loggedAt = shortHash(text), d.now
}

// storeLog leaves a ConfigMap without the label alone, since that is the operator's.
func (r *MachineReconciler) storeLog(ctx context.Context, cm *corev1.ConfigMap, storedBefore bool) error {
	configMaps := r.Kube.CoreV1().ConfigMaps(v1alpha3.Namespace)
	if !storedBefore {
		if _, err := configMaps.Create(ctx, cm, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	old, err := configMaps.Get(ctx, cm.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = configMaps.Create(ctx, cm, metav1.CreateOptions{})
	case err == nil && old.Labels[v1alpha3.MachineLabel] == cm.Labels[v1alpha3.MachineLabel]:
		_, err = configMaps.Update(ctx, cm, metav1.UpdateOptions{})
	}
	return err
}
