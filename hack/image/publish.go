package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// ParseName reads an image's name. It must spell out its registry and its tag, so that nothing goes to
// Docker Hub or becomes "latest" by omission. With name.Insecure the registry may speak plain HTTP.
func ParseName(text string, options ...name.Option) (name.Tag, error) {
	tag, err := name.NewTag(text, append(options, name.StrictValidation)...)
	if err != nil {
		return name.Tag{}, fmt.Errorf("%q is not a whole image name, such as registry.example.com/machina:v1.0.0: %w", text, err)
	}
	return tag, nil
}

// Push sends the image to its registry, with the login that Docker or Podman has stored for it.
func Push(ctx context.Context, index v1.ImageIndex, tag name.Tag, options ...remote.Option) error {
	options = append(options, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err := remote.WriteIndex(tag, index, options...); err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	return nil
}

// WriteTar writes the image as an OCI archive, which `ctr images import` stores under the tag.
func WriteTar(index v1.ImageIndex, tag name.Tag, path string) error {
	dir, err := os.MkdirTemp("", "machina-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	// The library and containerd spell Docker Hub differently.
	full := strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1)
	names := map[string]string{"io.containerd.image.name": full, "org.opencontainers.image.ref.name": full}
	if err := store.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close())
}
