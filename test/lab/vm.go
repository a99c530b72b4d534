package lab

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/crypto/ssh"
)

//go:embed scripts/prepare-vm.sh
var prepareVMScript string

const (
	// VMAddress is the virtual machine's address.
	VMAddress = "10.100.200.2"
	// VMHostImage is where the virtual machine has a copy of the hosts' image, for [TryHost].
	VMHostImage = "/srv/host-image"

	vmSuite = "trixie"
)

var vmPackages = []string{
	"systemd", "systemd-sysv", "dbus", "udev", "openssh-server", "iproute2", "iptables", "procps", "kmod", "mount",
	"linux-image-cloud-amd64", "initramfs-tools",
}

// PrepareVM is for [Options.Prepare]. It installs QEMU, and builds a Debian 13 disk on first use.
func PrepareVM(ctx context.Context, bin string) error {
	if runtime.GOARCH != "amd64" {
		return fmt.Errorf("%w: the virtual machine is amd64 only", ErrUnsupported)
	}
	image, err := hostImage(ctx)
	if err := errors.Join(err, installMissing(ctx, []prerequisite{{"qemu-system-x86_64", "qemu-system-x86"}, {"mke2fs", "e2fsprogs"}, {"ssh", "openssh-client"}})); err != nil {
		return err
	}
	dir, err := cached(ctx, "vm", append([]string{vmSuite, image, prepareVMScript}, vmPackages...), func(dir string) error {
		if err := debootstrap(ctx, vmSuite, filepath.Join(dir, "root"), "apt", vmPackages); err != nil {
			return err
		}
		return run(ctx, "bash", "-c", prepareVMScript, "prepare-vm.sh", dir, VMAddress, IP, image, VMHostImage)
	})
	if err != nil {
		return err
	}
	return os.Symlink(dir, filepath.Join(bin, "vm"))
}

// StartVM boots the disk that [PrepareVM] built, with a kernel of its own, cgroup v2 and swap. Root has [Lab.SSHKey].
// It is emulated, so it works anywhere and is slow. It runs until the lab ends, and its disk is not kept.
func (l *Lab) StartVM(ctx context.Context) error {
	const tap = "vm0"
	if err := ip(ctx, "tuntap add "+tap+" mode tap", "link set "+tap+" master "+mainNetwork.bridge()+" up"); err != nil {
		return err
	}
	dir := filepath.Join(l.BinDir, "vm")
	key := base64.StdEncoding.EncodeToString(ssh.MarshalAuthorizedKey(l.SSHSigner.PublicKey()))
	qemu, err := startDaemon(l.Dir, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "2048", "-nographic",
		"-kernel", dir+"/kernel", "-initrd", dir+"/initrd", "-drive", "if=virtio,format=raw,snapshot=on,file="+dir+"/disk",
		"-append", "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 systemd.set_credential_binary=ssh.authorized_keys.root:"+key,
		"-netdev", "tap,id=n,script=no,downscript=no,ifname="+tap, "-device", "virtio-net-pci,netdev=n,romfile=")
	if err != nil {
		return err
	}
	return await(ctx, "the virtual machine", func(ctx context.Context) (bool, error) {
		_, err := l.OnVM(ctx, "true")
		return err == nil, qemu.check()
	})
}

// OnVM runs a shell command as root on the virtual machine, and returns what it printed.
func (l *Lab) OnVM(ctx context.Context, script string, stdin ...*os.File) (string, error) {
	cmd := command(ctx, "ssh", "-F", "none", "-i", l.SSHKeyFile, "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "LogLevel=error",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "root@"+VMAddress, script)
	for _, file := range stdin {
		cmd.Stdin = file
	}
	return output(cmd)
}

// TryHost boots one host from an image with no cluster around it, and returns what a script prints there.
// It is for trying the lab on another kernel. The caller must be in network and mount namespaces of its own.
func TryHost(ctx context.Context, dir, image, script string) (out string, err error) {
	l := &Lab{Name: filepath.Base(dir), Dir: dir, assets: assets{image: image}}
	if l.cgroups, err = labCgroups(l.Name); err != nil {
		return "", err
	}
	if err := l.cgroups.create(); err != nil {
		return "", err
	}
	if l.SSHKey, l.SSHSigner, err = writeSSHKey(filepath.Join(dir, "ssh-key"), "ed25519"); err != nil {
		return "", err
	}
	if l.fabric, err = newFabric(ctx, image); err != nil {
		return "", err
	}
	h, err := l.AddHost(ctx, HostOptions{})
	if err != nil {
		return "", err
	}
	out, err = h.Run(ctx, script)
	return out, errors.Join(err, h.Remove())
}
