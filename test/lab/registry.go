package lab

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// RegistryAddress is where the registry listens, without TLS.
	RegistryAddress = IP + ":5000"
	// RegistryName is the registry in image names. Nodes find it through [RegistryMirrors].
	RegistryName = "registry.lab"
	// BusyboxImage has a shell and the usual tools. By default it waits until it is stopped.
	BusyboxImage = RegistryName + "/" + busyboxTag

	busyboxTag = "busybox:1"
)

// A Registry holds container images, in memory.
type Registry struct {
	// Busybox is [BusyboxImage], to build on.
	Busybox v1.Image

	applets string
}

func startRegistry(ctx context.Context, busybox string) (*Registry, error) {
	if err := serve(RegistryAddress, registry.New(registry.Logger(log.New(io.Discard, "", 0)))); err != nil {
		return nil, err
	}
	applets, err := output(command(ctx, busybox, "--list"))
	if err != nil {
		return nil, err
	}
	image, err := busyboxImage(busybox, runtime.GOARCH, applets)
	if err != nil {
		return nil, fmt.Errorf("build the busybox image: %w", err)
	}
	r := &Registry{Busybox: image, applets: applets}
	_, err = r.Push(ctx, busyboxTag, image)
	return r, err
}

// Push stores an image under a tag such as "app:1", and returns the name that pods pull it by.
func (*Registry) Push(ctx context.Context, tag string, image v1.Image) (string, error) {
	reference, err := name.NewTag(RegistryAddress+"/"+tag, name.Insecure)
	if err == nil {
		err = remote.Write(reference, image, remote.WithContext(ctx))
	}
	if err != nil {
		return "", fmt.Errorf("push %s: %w", tag, err)
	}
	return RegistryName + "/" + tag, nil
}

func busyboxImage(busybox, arch, applets string) (v1.Image, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	err := errors.Join(
		archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}),
		archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "bin/", Mode: 0o755}),
		addProgram(archive, "bin/busybox", busybox),
	)
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			link := &tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox", Mode: 0o777}
			err = errors.Join(err, archive.WriteHeader(link))
		}
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return nil, err
	}

	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Env: []string{"PATH=/bin"},
			Cmd: []string{"sh", "-c", "trap exit TERM INT; while :; do sleep 86400 & wait; done"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
}
