package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"unbounded-kube.io/machina/hack/image"
)

type imageJob struct {
	arch, name, tar string
	plainHTTP       bool
}

func newImageJob(flags *flag.FlagSet) *imageJob {
	j := &imageJob{}
	flags.StringVar(&j.arch, "arch", "amd64,arm64", "the architectures")
	flags.StringVar(&j.name, "name", "", "the image's name, under which it is pushed unless -tar is given")
	flags.StringVar(&j.tar, "tar", "", "write an OCI archive (without -name: dist/machina-image.tar)")
	flags.BoolVar(&j.plainHTTP, "plain-http", false, "allow a registry without TLS")
	return j
}

func (j *imageJob) build(ctx context.Context, version, scratch string, out io.Writer) error {
	if j.name == "" {
		j.name = "localhost/machina:" + strings.ReplaceAll(version, "+", "_")
		j.tar = cmp.Or(j.tar, "dist/machina-image.tar")
	}
	var options []name.Option
	if j.plainHTTP {
		options = append(options, name.Insecure)
	}
	tag, err := image.ParseName(j.name, options...)
	if err != nil {
		return err
	}
	archs := list(j.arch)
	if len(archs) == 0 || slices.ContainsFunc(archs, func(a string) bool { return a != "amd64" && a != "arm64" }) {
		return fmt.Errorf("ARCH is %q; write amd64, arm64 or both", j.arch)
	}

	var programs []string
	for _, arch := range archs {
		fmt.Fprintf(out, "Building for linux/%s\n", arch)
		dir := filepath.Join(scratch, arch)
		if err := compile(ctx, "linux", arch, version, "./cmd/machina", dir); err != nil {
			return err
		}
		programs = append(programs, filepath.Join(dir, "machina"))
	}
	index, err := image.Build(version, programs...)
	if err != nil {
		return err
	}
	if j.tar != "" {
		if err := image.WriteTar(index, tag, j.tar); err != nil {
			return fmt.Errorf("write %s: %w", j.tar, err)
		}
		fmt.Fprintf(out, "Wrote %s, which holds %s\n", j.tar, tag)
		return nil
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := image.Push(ctx, index, tag); err != nil {
		return err
	}
	fmt.Fprintf(out, "Pushed %s@%s\n", tag, digest)
	return nil
}
