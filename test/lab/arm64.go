package lab

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

//go:embed scripts/prepare-arm64.sh
var prepareARM64Script string

// The mirror's versions for arm64, where they are not the usual ones. Its one kubelet is [ARM64KubernetesVersion].
const (
	// ARM64KubernetesVersion is the one pinned in tools/conformance/go.mod.
	ARM64KubernetesVersion = "1.34.3"
	// ARM64RuncVersion is Debian 13's. runc has C code, for which the lab has no cross compiler.
	ARM64RuncVersion = "1.1.15"
	// ARM64OldRuncVersion is Debian 12's.
	ARM64OldRuncVersion = "1.1.5"
)

const (
	arm64          = "arm64"
	arm64MirrorDir = "mirror-arm64"
	arm64Busybox   = "busybox-arm64"
)

var (
	arm64Board = board{name: "vm-arm64", qemu: "qemu-system-aarch64", console: "ttyAMA0", args: []string{"-machine", "virt", "-cpu", "cortex-a72"}}

	// Nothing is there but what is named, not even what Debian calls essential.
	arm64Packages = append([]string{
		"base-files", "base-passwd", "bash", "dash", "coreutils", "diffutils", "findutils", "grep", "gzip", "sed", "tar", "util-linux", "libc-bin",
		"udev", "linux-image-cloud-arm64", "busybox-static", "runc",
	}, systemPackages...)

	arm64Kubelet = toolModule{
		name: "conformance", arch: arm64, flags: quickBuild, packages: []string{"k8s.io/kubernetes/cmd/kubelet"},
		linkFlags: "-X k8s.io/component-base/version.gitVersion=v" + ARM64KubernetesVersion,
	}
)

// PrepareARM64 is [PrepareVM] for [VMOptions.ARM64]. It also builds a node's programs for that architecture.
func PrepareARM64(ctx context.Context, bin string) error {
	if err := installMissing(ctx, append(vmTools, []prerequisite{
		{arm64Board.qemu, "qemu-system-arm"}, {"depmod", "kmod"}, {"cpio", "cpio"}, {"xz", "xz-utils"}, {"systemd-sysusers", "systemd-standalone-sysusers"},
	}...)); err != nil {
		return err
	}
	files, err := extracted(ctx, "files-arm64", systemSuite, arm64, arm64Packages...)
	if err != nil {
		return err
	}
	tree, err := cached(ctx, "system-arm64", []string{files, User, prepareARM64Script}, func(dir string) error {
		return run(ctx, "bash", "-c", prepareARM64Script, "prepare-arm64.sh", dir, files, User)
	})
	if err != nil {
		return err
	}
	if err := arm64Board.prepareDisk(ctx, bin, filepath.Join(tree, "root")); err != nil {
		return err
	}
	mirror, err := arm64Releases(ctx, filepath.Join(files, "usr/sbin/runc"))
	if err != nil {
		return err
	}
	return errors.Join(
		os.Symlink(mirror, filepath.Join(bin, arm64MirrorDir)),
		os.Symlink(filepath.Join(files, "usr/bin/busybox"), filepath.Join(bin, arm64Busybox)))
}

func arm64Releases(ctx context.Context, runc string) (string, error) {
	old, err := extracted(ctx, "old-runc-arm64", debianSuite, arm64, "runc")
	if err != nil {
		return "", err
	}
	sources := []releaseSource{{Runc, ARM64RuncVersion, runc}, {Runc, ARM64OldRuncVersion, filepath.Join(old, "usr/sbin/runc")}}
	kubelet, err := arm64Kubelet.programs(ctx)
	if err != nil {
		return "", err
	}
	containerd, err := containerdModule.forARM64().programs(ctx)
	if err != nil {
		return "", err
	}
	plugins, err := cniPluginsModule.forARM64().programs(ctx)
	if err != nil {
		return "", err
	}
	return cachedReleases(ctx, arm64, append(sources,
		releaseSource{Kubelet, ARM64KubernetesVersion, filepath.Join(kubelet, "kubelet")},
		releaseSource{Containerd, ContainerdVersion, containerd},
		releaseSource{CNIPlugins, CNIPluginsVersion, plugins}))
}

func (m toolModule) forARM64() toolModule {
	m.arch, m.flags = arm64, slices.Concat(m.flags, quickBuild)
	return m
}

// publishARM64 adds the programs to the mirror, and makes [BusyboxImage] an image for both architectures.
func (l *Lab) publishARM64(ctx context.Context) error {
	if err := run(ctx, "cp", "--recursive", "--reflink=auto", filepath.Join(l.BinDir, arm64MirrorDir)+"/.", l.Mirror.Dir); err != nil {
		return err
	}
	image, err := busyboxImage(filepath.Join(l.BinDir, arm64Busybox), arm64, l.Registry.applets)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(RegistryAddress+"/"+busyboxTag, name.Insecure)
	if err != nil {
		return err
	}
	index := v1.ImageIndex(empty.Index)
	for _, image := range []v1.Image{l.Registry.Busybox, image} {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return remote.WriteIndex(tag, index, remote.WithContext(ctx))
}
