package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// Secrets returns a function that reads a Secret of machina's namespace by its name.
func Secrets(ctx context.Context, reader client.Reader) func(name string) (*corev1.Secret, error) {
	return func(name string) (*corev1.Secret, error) {
		secret := &corev1.Secret{}
		return secret, reader.Get(ctx, client.ObjectKey{Namespace: v1alpha3.Namespace, Name: name}, secret)
	}
}
