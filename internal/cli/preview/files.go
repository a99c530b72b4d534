// Package preview works out what a cluster would hold once some files are applied, and changes nothing in it.
package preview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/textfile"
)

// Manifest is an object as a file has it.
type Manifest struct {
	*unstructured.Unstructured
	File string
}

func (m Manifest) key() Key { return Key{m.GetKind(), m.GetName()} }

// Key names an object. Its kind tells its namespace.
type Key struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (k Key) String() string { return strings.ToLower(k.Kind) + "/" + k.Name }

// Read takes files and folders as kubectl apply -f does, and "-" for stdin. It keeps machina's kinds, and the
// ConfigMaps and Secrets of its namespace. namespace is for those that name none.
func Read(paths []string, stdin io.Reader, namespace string) (manifests []Manifest, others int, err error) {
	seen := map[Key]string{}
	for _, file := range expand(paths) {
		objects, err := readFile(file, stdin)
		if err != nil {
			return nil, 0, err
		}
		for _, o := range objects {
			m := Manifest{o, file}
			switch {
			case !concernsMachina(o, namespace):
				others++
				continue
			case o.GetName() == "":
				return nil, 0, fmt.Errorf("%s: a %s has no metadata.name", file, o.GetKind())
			case seen[m.key()] != "":
				return nil, 0, fmt.Errorf("%s is in %s, and again in %s; remove one", m.key(), seen[m.key()], file)
			}
			seen[m.key()], manifests = file, append(manifests, m)
		}
	}
	if len(manifests)+others == 0 {
		return nil, 0, errors.New("the files hold no objects")
	}
	return manifests, others, nil
}

// concernsMachina also sets the namespace. It keeps one of machina's kinds in a misspelt group, for the API server to refuse.
func concernsMachina(o *unstructured.Unstructured, namespace string) bool {
	gvk := o.GroupVersionKind()
	if gvk.Group == "" && (gvk.Kind == "ConfigMap" || gvk.Kind == "Secret") {
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace))
		return o.GetNamespace() == v1alpha3.Namespace
	}
	o.SetNamespace("")
	isClusterAPIs := strings.HasSuffix(gvk.Group, ".x-k8s.io")
	looksLikeOurs := gvk.Version == v1alpha3.GroupVersion.Version && strings.HasPrefix(gvk.Kind, "Machine") && !isClusterAPIs
	return looksLikeOurs || strings.EqualFold(gvk.Group, v1alpha3.GroupVersion.Group)
}

func expand(paths []string) (files []string) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path) // reading it says what is wrong, if anything is
		}
		for _, entry := range entries {
			if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) && !entry.IsDir() {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}

func readFile(file string, stdin io.Reader) (objects []*unstructured.Unstructured, err error) {
	var text string
	if file == "-" {
		text, err = textfile.ReadFrom("the standard input", stdin)
	} else {
		text, err = textfile.Read(file)
	}
	if err != nil {
		return nil, err
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", file, yamlRefusal(err, len(objects)))
		}
		if len(raw.Raw) == 0 {
			continue
		}
		// The decoder's error would quote the document, which may be a Secret.
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil)
		if err != nil || decoded.GetObjectKind().GroupVersionKind().Version == "" {
			return nil, fmt.Errorf("%s: the document after object %d is not a Kubernetes object; it needs apiVersion and kind", file, len(objects))
		}
		switch o := decoded.(type) {
		case *unstructured.Unstructured:
			objects = append(objects, o)
		case *unstructured.UnstructuredList:
			for i := range o.Items {
				objects = append(objects, &o.Items[i])
			}
		}
	}
}
