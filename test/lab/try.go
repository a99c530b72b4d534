package lab

import (
	"context"
	"errors"
	"path/filepath"
)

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
