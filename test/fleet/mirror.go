package fleet

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"

	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/test/lab"
)

// fillMirror publishes stand-ins for the default versions, and for the lab's older kubelet.
func fillMirror(dir string, kubeletSize int) error {
	mirror, defaults := &lab.Mirror{Dir: dir}, config.DefaultConfig().Artifacts
	containerd, err := archive("bin/containerd", "bin/containerd-shim-runc-v2", "bin/ctr")
	plugins, pluginsErr := archive("./bridge", "./loopback", "./host-local")
	return errors.Join(err, pluginsErr,
		mirror.Add(lab.Kubelet, lab.KubernetesVersion, bytes.Repeat([]byte("n"), kubeletSize)),
		mirror.Add(lab.Kubelet, lab.OldKubernetesVersion, bytes.Repeat([]byte("o"), kubeletSize)),
		mirror.Add(lab.Containerd, defaults.Containerd, containerd),
		mirror.Add(lab.Runc, defaults.Runc, []byte("runc")),
		mirror.Add(lab.CNIPlugins, defaults.CNIPlugins, plugins))
}

func archive(names ...string) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipper)
	for _, name := range names {
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(name))}); err != nil {
			return nil, err
		}
		if _, err := w.Write([]byte(name)); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipper.Close())
	return packed.Bytes(), err
}
