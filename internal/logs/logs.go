// Package logs keeps what was printed on hosts. A user's script or unit may print anything that root can read there,
// so each log is a Secret, and none of it goes into a status, an Event or the controller's own log.
package logs

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// SecretType tells logs from the other Secrets of machina's namespace.
const SecretType corev1.SecretType = "unbounded-kube.io/log"

// NameOf names the Secret that has what machina's scripts and the hooks last printed on a host.
func NameOf(machine string) string { return "machina-log-" + machine }

// NameOfRun names the Secret that has what came of an operation on one host.
func NameOfRun(id, machine string) string { return "machina-run-" + id + "-" + machine }

// Log is what one Secret holds.
type Log struct {
	Text string
	// Failed is the output of the last attempt that failed, and Result the state and message of a run.
	Failed, Result string
}

// Of reads a Secret. One that is empty gives an empty Log.
func Of(s *corev1.Secret) Log {
	return Log{Text: string(s.Data["log"]), Failed: string(s.Data["failed"]), Result: string(s.Data["result"])}
}

// Secret is the log as it is stored.
func (l Log) Secret(meta metav1.ObjectMeta) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: meta, Type: SecretType, Data: map[string][]byte{"log": []byte(l.Text), "failed": []byte(l.Failed), "result": []byte(l.Result)}}
}

// Change is what to do to a log. A field that is empty changes nothing.
type Change struct {
	Text, Result string
	// KeepAsFailed keeps a copy of the text under that heading, so that what follows does not wipe it out.
	KeepAsFailed string
	// ForgetFailed says that a change has since gone well.
	ForgetFailed bool
}

func (c Change) applyTo(l Log) Log {
	l.Text, l.Result = cmp.Or(c.Text, l.Text), cmp.Or(c.Result, l.Result)
	if c.KeepAsFailed != "" {
		l.Failed = c.KeepAsFailed + "\n" + l.Text
	} else if c.ForgetFailed {
		l.Failed = ""
	}
	return l
}

// ForMachine describes a Machine's log, which goes with the Machine.
func ForMachine(m *v1alpha3.Machine) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: NameOf(m.Name), Labels: map[string]string{v1alpha3.MachineLabel: m.Name}, OwnerReferences: ownedBy("Machine", m)}
}

// ForRun describes the log of one Machine's part in an operation, which goes with the operation.
func ForRun(op *v1alpha3.MachineOperation, id, machine string) metav1.ObjectMeta {
	labels := map[string]string{v1alpha3.MachineLabel: machine, v1alpha3.OperationLabel: op.Name}
	return metav1.ObjectMeta{Name: NameOfRun(id, machine), Labels: labels, OwnerReferences: ownedBy("MachineOperation", op)}
}

func ownedBy(kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: v1alpha3.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}}
}

// Store leaves a Secret of another type alone, since that is the operator's. isNew is a guess, which saves a read.
func Store(ctx context.Context, kube kubernetes.Interface, meta metav1.ObjectMeta, c Change, isNew bool) error {
	secrets, first := kube.CoreV1().Secrets(v1alpha3.Namespace), c.applyTo(Log{}).Secret(meta)
	hasText := c.Text != "" || c.Result != ""
	if isNew && hasText {
		if _, err := secrets.Create(ctx, first, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	old, err := secrets.Get(ctx, meta.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && hasText:
		_, err = secrets.Create(ctx, first, metav1.CreateOptions{})
	case apierrors.IsNotFound(err):
		return nil
	case err == nil && old.Type == SecretType && (hasText || c.applyTo(Of(old)) != Of(old)):
		_, err = secrets.Update(ctx, c.applyTo(Of(old)).Secret(meta), metav1.UpdateOptions{})
	}
	return err
}
