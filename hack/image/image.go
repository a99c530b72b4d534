// Package image makes the controller's container image from built programs, with no daemon and no base image.
// The same programs give the same digest.
package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// Build returns an index with an image for each program: machina, built for Linux with CGO_ENABLED=0.
func Build(version string, programs ...string) (v1.ImageIndex, error) {
	base, err := layer(
		entry{name: "etc/", mode: 0o755},
		entry{name: "etc/passwd", mode: 0o644, data: []byte("machina:x:65532:65532::/nonexistent:/sbin/nologin\n")},
		entry{name: "etc/group", mode: 0o644, data: []byte("machina:x:65532:\n")},
		entry{name: "etc/ssl/", mode: 0o755},
		entry{name: "etc/ssl/certs/", mode: 0o755},
		entry{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: authorities()},
		entry{name: "tmp/", mode: 0o1777},
		entry{name: "var/", mode: 0o755},
		entry{name: "var/cache/", mode: 0o1777},
	)
	if err != nil {
		return nil, err
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, program := range programs {
		image, platform, err := forProgram(base, program, version)
		if err != nil {
			return nil, fmt.Errorf("put %s in an image: %w", program, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func forProgram(base v1.Layer, program, version string) (v1.Image, *v1.Platform, error) {
	data, err := os.ReadFile(program)
	if err != nil {
		return nil, nil, err
	}
	arch, err := architecture(data)
	if err != nil {
		return nil, nil, err
	}
	top, err := layer(entry{name: "machina", mode: 0o755, data: data})
	if err != nil {
		return nil, nil, err
	}
	config := &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		Entrypoint: []string{"/machina"},
		Cmd:        []string{"controller"},
		// kubelet can check runAsNonRoot only against a number.
		User: "65532:65532",
		Env:  []string{"XDG_CACHE_HOME=/var/cache"},
		Labels: map[string]string{
			"org.opencontainers.image.title":   "machina",
			"org.opencontainers.image.version": version,
		},
	}}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	if image, err = mutate.ConfigFile(image, config); err != nil {
		return nil, nil, err
	}
	image, err = mutate.AppendLayers(image, base, top)
	return image, config.Platform(), err
}

func architecture(program []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return "", fmt.Errorf("it is not a Linux program: %w", err)
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			return "", errors.New("it is linked dynamically, and the image has no libc; build it with CGO_ENABLED=0")
		}
	}
	switch file.Machine {
	case elf.EM_X86_64:
		return "amd64", nil
	case elf.EM_AARCH64:
		return "arm64", nil
	default:
		return "", fmt.Errorf("it is for %s; build it for amd64 or arm64", file.Machine)
	}
}

// authorities returns Mozilla's root certificates as pinned in go.mod, and not whatever the build machine trusts.
func authorities() []byte {
	var file []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that an authority is distrusted after some date.
		if root.Constraint == nil {
			file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return file
}

// An entry is a file, or a directory if its name ends in a slash. Root owns it.
type entry struct {
	name string
	mode int64
	data []byte
}

func layer(entries ...entry) (v1.Layer, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: e.mode, Size: int64(len(e.data))}
		if strings.HasSuffix(e.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(e.data); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(buffer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
