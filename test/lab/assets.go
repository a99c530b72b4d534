package lab

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// assets are the cached directories that a lab is made from.
type assets struct {
	controlPlane string // etcd, kube-apiserver and kubectl
	cluster      string // kube-controller-manager, kube-scheduler and kubeadm
	image        string
	busybox      string // the files of Debian's package
	mirror       string
}

// linkAssets prepares the assets and links them into a lab's directory, where the worker finds them.
func linkAssets(ctx context.Context, dir string) error {
	a, err := prepareAssets(ctx)
	if err != nil {
		return err
	}
	links := linkedAssets(dir)
	return errors.Join(
		os.Mkdir(filepath.Join(dir, "assets"), 0o755),
		os.Symlink(a.controlPlane, links.controlPlane),
		os.Symlink(a.cluster, links.cluster),
		os.Symlink(a.image, links.image),
		os.Symlink(a.busybox, links.busybox),
		os.Symlink(a.mirror, links.mirror),
		os.Symlink(filepath.Join(a.controlPlane, "kubectl"), filepath.Join(dir, "bin", "kubectl")),
		os.Symlink(filepath.Join(a.cluster, "kubeadm"), filepath.Join(dir, "bin", "kubeadm")),
	)
}

func linkedAssets(dir string) assets {
	link := func(name string) string { return filepath.Join(dir, "assets", name) }
	return assets{
		controlPlane: link("control-plane"),
		cluster:      link("cluster"),
		image:        link("image"),
		busybox:      link("busybox"),
		mirror:       link("mirror"),
	}
}

// prepareAssets builds what the cache lacks, for which it needs the machine's network.
func prepareAssets(ctx context.Context) (assets, error) {
	if err := installMissing(ctx, runTools); err != nil {
		return assets{}, err
	}
	var (
		a                                                 assets
		containerd, runc, cniPlugins, kubelet, oldKubelet string
	)
	// One branch each for the compiler, apt and micromamba, which cannot overlap with themselves.
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if containerd, err = containerdModule.programs(groupCtx); err != nil {
			return err
		}
		if runc, err = runcModule.programs(groupCtx); err != nil {
			return err
		}
		cniPlugins, err = cniPluginsModule.programs(groupCtx)
		return err
	})
	group.Go(func() (err error) {
		if a.image, err = hostImage(groupCtx); err != nil {
			return err
		}
		a.busybox, err = debianFiles(groupCtx, "busybox", "busybox-static")
		return err
	})
	group.Go(func() (err error) {
		if a.controlPlane, err = ControlPlaneBinaries(groupCtx); err != nil {
			return err
		}
		a.cluster, err = kubernetesPrograms(groupCtx, "cluster", KubernetesVersion, "kube-controller-manager", "kube-scheduler", "kubeadm")
		if err != nil {
			return err
		}
		if kubelet, err = kubernetesPrograms(groupCtx, "kubelet", KubernetesVersion, "kubelet"); err != nil {
			return err
		}
		oldKubelet, err = kubernetesPrograms(groupCtx, "old-kubelet", OldKubernetesVersion, "kubelet")
		return err
	})
	if err := group.Wait(); err != nil {
		return assets{}, err
	}

	sources := []releaseSource{
		{Kubelet, KubernetesVersion, filepath.Join(kubelet, "kubelet")},
		{Kubelet, OldKubernetesVersion, filepath.Join(oldKubelet, "kubelet")},
		{Containerd, ContainerdVersion, containerd},
		{Runc, RuncVersion, filepath.Join(runc, "runc")},
		{CNIPlugins, CNIPluginsVersion, cniPlugins},
	}
	var err error
	a.mirror, err = cachedReleases(ctx, runtime.GOARCH, sources)
	return a, err
}
