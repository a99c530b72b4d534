package install

import (
	"fmt"
	"io"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	deploymentName   = "machina"
	placeholderImage = "registry.invalid/machina"
	podSelector      = "app.kubernetes.io/name=machina"
	configSelector   = podSelector + ",app.kubernetes.io/component=config"
	crdKind          = "CustomResourceDefinition"

	pollInterval = 200 * time.Millisecond
)

// A session is one run of Apply, Missing or Uninstall.
type session struct {
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	progress io.Writer
}

func connect(rc *rest.Config, progress io.Writer) (*session, error) {
	// At the default of 5 requests a second, orphaning a fleet would take minutes.
	rc = rest.CopyConfig(rc)
	rc.QPS, rc.Burst = 200, 200
	if rc.Timeout == 0 {
		rc.Timeout = time.Minute
	}
	if progress == nil {
		progress = io.Discard
	}
	s := &session{progress: progress}
	var err error
	if s.typed, err = kubernetes.NewForConfig(rc); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	if s.dynamic, err = dynamic.NewForConfig(rc); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return s, nil
}

func (s *session) say(format string, args ...any) { fmt.Fprintf(s.progress, format+"\n", args...) }

// resource needs no discovery, because every kind in the manifests has a regular plural.
func (s *session) resource(object *unstructured.Unstructured) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return s.dynamic.Resource(plural).Namespace(object.GetNamespace())
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + path.Join(object.GetNamespace(), object.GetName())
}
