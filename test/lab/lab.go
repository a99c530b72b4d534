package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

// A Lab is a running lab, seen from inside. Its methods, and those of its parts, may be called
// from many goroutines.
type Lab struct {
	// Name is what [Stop] and [Shell] find the lab by.
	Name string
	// Dir holds the lab's files, and is removed with it.
	Dir string
	// BinDir holds kubectl, kubeadm and whatever [Options.Prepare] put there.
	BinDir string
	// SSHKey is the private key, in OpenSSH's format, that lets root and [User] in on every host.
	SSHKey []byte
	// SSHKeyFile is a file with SSHKey.
	SSHKeyFile string
	// SSHSigner is SSHKey, parsed.
	SSHSigner ssh.Signer

	Cluster  *Cluster
	Mirror   *Mirror
	Registry *Registry

	assets  assets
	cgroups cgroups
	fabric  *fabric

	mu        sync.Mutex
	hostCount int
	hasIPv6   bool
}

func start(ctx context.Context, dir string) (*Lab, error) {
	// What the user's code starts is no stage of the lab, even if it is this same program.
	os.Unsetenv(stageVariable)

	record, err := readRecord(dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{
		Name:       filepath.Base(dir),
		Dir:        dir,
		BinDir:     filepath.Join(dir, "bin"),
		SSHKeyFile: filepath.Join(dir, "ssh-key"),
		assets:     linkedAssets(dir),
		cgroups:    record.Cgroups,
	}
	if err := l.confine(); err != nil {
		return nil, err
	}
	if l.SSHKey, l.SSHSigner, err = writeSSHKey(l.SSHKeyFile, "ed25519"); err != nil {
		return nil, err
	}
	if l.fabric, err = newFabric(ctx, l.assets.image); err != nil {
		return nil, fmt.Errorf("set up the network: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		l.Cluster, err = startCluster(ctx, filepath.Join(dir, "cluster"), l.assets)
		return err
	})
	group.Go(func() (err error) {
		l.Mirror, err = startMirror(ctx, filepath.Join(dir, "mirror"), l.assets.mirror)
		return err
	})
	group.Go(func() (err error) {
		l.Registry, err = startRegistry(ctx, filepath.Join(l.assets.busybox, "bin", "busybox"))
		return err
	})
	return l, group.Wait()
}
