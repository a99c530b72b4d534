package lab

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed scripts/add-packages.sh
var addPackagesScript string

const (
	systemSuite = "trixie"
	nextSuite   = "forky"
)

var systemPackages = []string{"systemd", "systemd-sysv", "dbus", "openssh-server", "sudo", "iproute2", "iptables", "procps", "kmod", "mount"}

// A System is Debian 13 with further packages, set up as they come. See [HostOptions.System].
type System struct {
	Name     string
	Packages []string
	// Newer packages come from Debian's next release, with what they need.
	Newer []string
}

// Prepare is for [Options.Prepare]. It installs the system on first use.
func (s System) Prepare(ctx context.Context, bin string) error {
	root, err := s.tree(ctx)
	if err != nil {
		return err
	}
	return os.Symlink(root, s.path(bin))
}

func (s System) path(bin string) string { return filepath.Join(bin, "system-"+s.Name) }

func (s System) tree(ctx context.Context) (string, error) {
	recipe := append([]string{systemSuite, runtime.GOARCH, User, prepareImageScript}, systemPackages...)
	base, err := cached(ctx, "system", recipe, func(dir string) error {
		root := filepath.Join(dir, "root")
		if err := debootstrap(ctx, systemSuite, root, "apt", systemPackages); err != nil {
			return err
		}
		return run(ctx, "bash", "-c", prepareImageScript, "prepare-image.sh", root, User)
	})
	if err != nil {
		return "", err
	}
	args := []string{strings.Join(s.Packages, " "), systemSuite, nextSuite, strings.Join(s.Newer, " ")}
	dir, err := cached(ctx, "system-"+s.Name, append([]string{base, addPackagesScript}, args...), func(dir string) error {
		if err := run(ctx, "cp", "--archive", "--reflink=auto", filepath.Join(base, "root"), dir); err != nil {
			return err
		}
		script := []string{"--mount", "--pid", "--fork", "--kill-child", "bash", "-c", addPackagesScript, "add-packages.sh", filepath.Join(dir, "root")}
		return run(ctx, "unshare", slices.Concat(script, args)...)
	})
	return filepath.Join(dir, "root"), err
}
