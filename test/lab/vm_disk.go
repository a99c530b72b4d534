package lab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

//go:embed scripts/prepare-vm.sh
var prepareVMScript string

// VMHostImage is where the amd64 virtual machine has a copy of the hosts' image, for [TryHost].
const VMHostImage = "/srv/host-image"

var (
	vmSystem = System{Name: "vm", Packages: []string{"udev", "linux-image-cloud-amd64", "initramfs-tools", "selinux-basics", "selinux-policy-default", "auditd"}}
	vmTools  = []prerequisite{{"mke2fs", "e2fsprogs"}, {"ssh", "openssh-client"}}
)

// PrepareVM is for [Options.Prepare]. It installs QEMU, and builds a Debian 13 disk on first use.
func PrepareVM(ctx context.Context, bin string) error {
	if runtime.GOARCH != "amd64" {
		return fmt.Errorf("%w: the virtual machine's disk can be built only on amd64", ErrUnsupported)
	}
	image, err := hostImage(ctx)
	if err := errors.Join(err, installMissing(ctx, append(vmTools, prerequisite{amd64Board.qemu, "qemu-system-x86"}))); err != nil {
		return err
	}
	tree, err := vmSystem.tree(ctx)
	if err != nil {
		return err
	}
	return amd64Board.prepareDisk(ctx, bin, tree, image, VMHostImage)
}

func (b board) prepareDisk(ctx context.Context, bin, tree string, more ...string) error {
	args := append([]string{tree, VMAddress, IP}, more...)
	dir, err := cached(ctx, b.name, append([]string{prepareVMScript}, args...), func(dir string) error {
		return run(ctx, "bash", append([]string{"-c", prepareVMScript, "prepare-vm.sh", dir}, args...)...)
	})
	if err != nil {
		return err
	}
	return os.Symlink(dir, filepath.Join(bin, b.name))
}
