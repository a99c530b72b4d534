package install

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/apiserver"
)

const (
	testImage      = "registry.example.com/machina:v1"
	serviceAccount = "system:serviceaccount:unbounded-kube:machina"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = apiserver.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := server.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func inNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: name}
}

// create makes objects for the length of the test.
func create(t *testing.T, list ...client.Object) {
	t.Helper()
	for _, object := range list {
		must(t, server.Client.Create(t.Context(), object))
		t.Cleanup(func() { remove(t, object) })
	}
}

func remove(t *testing.T, object client.Object) {
	t.Helper()
	must(t, client.IgnoreNotFound(server.Client.Delete(context.Background(), object, client.GracePeriodSeconds(0))))
}

func exists(t *testing.T, object client.Object) bool {
	t.Helper()
	err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	must(t, client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func installExternal(t *testing.T) {
	t.Helper()
	must(t, Apply(t.Context(), server.Config, Options{External: true}, nil))
}

// A listener is a progress writer that acts on what it hears.
type listener func(line string)

func (l listener) Write(p []byte) (int, error) {
	l(string(p))
	return len(p), nil
}

// applyWith stands in for kube-controller-manager: as soon as the Deployment is applied, react sets its status.
func applyWith(ctx context.Context, t *testing.T, o Options, react func(*appsv1.Deployment), heard listener) error {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: inNamespace(deploymentName)}
	t.Cleanup(func() { remove(t, deployment) })
	return Apply(ctx, server.Config, o, listener(func(line string) {
		if strings.HasPrefix(line, "Deployment ") && exists(t, deployment) {
			deployment.Status.ObservedGeneration = deployment.Generation
			react(deployment)
			must(t, server.Client.Status().Update(ctx, deployment))
		}
		if heard != nil {
			heard(line)
		}
	}))
}

func becomeReady(d *appsv1.Deployment) {
	d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.ReadyReplicas, d.Status.AvailableReplicas = 2, 2, 2, 2
}

// installReady returns the Deployment as Apply left it.
func installReady(t *testing.T, o Options) *appsv1.Deployment {
	t.Helper()
	must(t, applyWith(t.Context(), t, o, becomeReady, nil))
	deployment := &appsv1.Deployment{ObjectMeta: inNamespace(deploymentName)}
	exists(t, deployment)
	return deployment
}
