package lab

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed scripts/prepare-image.sh
var prepareImageScript string

var imagePackages = []string{
	"systemd", "systemd-sysv", "dbus", "openssh-server", "sudo", "iproute2", "iptables", "procps", "kmod", "mount",
	// For tests that set up an unusual host.
	"fish", "zsh", "doas", "dropbear-bin", "curl", "nftables",
}

// hostImage returns the root file system that lies under every host's overlay.
func hostImage(ctx context.Context) (string, error) {
	recipe := append([]string{debianSuite, runtime.GOARCH, User, prepareImageScript}, imagePackages...)
	dir, err := cached(ctx, "host-image", recipe, func(dir string) error {
		root := filepath.Join(dir, "root")
		if err := debootstrap(ctx, debianSuite, root, "apt", imagePackages); err != nil {
			return err
		}
		return run(ctx, "bash", "-c", prepareImageScript, "prepare-image.sh", root, User)
	})
	return filepath.Join(dir, "root"), err
}

// debianFiles returns a tree with the files of some packages and of those that they depend on, with nothing set up.
// They come from the hosts' Debian release, so their versions and libraries do not depend on this machine's.
func debianFiles(ctx context.Context, name string, packages ...string) (string, error) {
	return extracted(ctx, name, debianSuite, runtime.GOARCH, packages...)
}

// extracted runs none of the packages' programs, so it works for any architecture.
func extracted(ctx context.Context, name, suite, arch string, packages ...string) (string, error) {
	dir, err := cached(ctx, name, append([]string{suite, arch}, packages...), func(dir string) error {
		return debootstrap(ctx, suite, filepath.Join(dir, "root"), "extract", packages, "--architectures="+arch)
	})
	return filepath.Join(dir, "root"), err
}

func debootstrap(ctx context.Context, suite, root, variant string, packages []string, options ...string) error {
	if err := installMissing(ctx, imageTools); err != nil {
		return err
	}
	// In a mount namespace of its own, an interrupted run cannot leave /dev or /proc mounted in a
	// tree that is about to be deleted.
	args := []string{
		"--mount", "mmdebstrap", "--mode=root", "--variant=" + variant,
		"--include=" + strings.Join(packages, ","),
		"--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
	}
	if err := run(ctx, "unshare", slices.Concat(args, options, []string{suite, root})...); err != nil {
		return fmt.Errorf("install Debian %s: %w", suite, err)
	}
	return nil
}
