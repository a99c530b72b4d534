package install

import (
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"unbounded-kube.io/machina/internal/config"
)

const (
	configKey  = "config.yaml"
	configName = "the config file"
)

// podConfig returns the user's config file as the pods get it, and the changes that fit the container to it.
func podConfig(file []byte) ([]byte, []replacement, error) {
	cfg, err := config.Parse(configName, file)
	if err != nil {
		return nil, nil, err
	}
	probes, ok := podPort(cfg.ProbeAddr)
	if !ok {
		return nil, nil, fmt.Errorf("%s: probeAddr: kubelet cannot probe a pod at %q; leave it out, or write \":8081\"",
			configName, cfg.ProbeAddr)
	}
	changes := []replacement{replace("ports/1/containerPort", probes)}
	if metrics, ok := podPort(cfg.MetricsAddr); ok {
		changes = append(changes, replace("ports/0/containerPort", metrics))
	}
	if dir := cfg.Artifacts.CacheDir; dir != "" {
		// The image has no working directory, so a relative path starts at the root.
		changes = append(changes, replace("volumeMounts/0/mountPath", path.Join("/", dir)))
	}
	file, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file) // a ConfigMap holds UTF-8
	return file, changes, err
}

// podPort returns the port of a listen address, if it can be reached from outside the pod.
func podPort(address string) (int, bool) {
	host, text, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(text)
	return port, port != 0 && (host == "" || net.ParseIP(host).IsUnspecified())
}

// localPaths returns the settings of a config file that name something which the image does not hold.
func localPaths(file []byte) []string {
	cfg, _ := config.Parse(configName, file)
	var settings []string
	if cfg.Cluster.CAFile != "" {
		settings = append(settings, "cluster.caFile is "+cfg.Cluster.CAFile)
	}
	if mirror := cfg.Artifacts.Mirror; mirror != "" && !strings.Contains(mirror, "://") {
		settings = append(settings, "artifacts.mirror is "+mirror)
	}
	return settings
}
