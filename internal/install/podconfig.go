package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"unbounded-kube.io/machina/internal/config"
)

const (
	configKey  = "config.yaml"
	configName = "the config file"
	electKey   = "enableLeaderElection"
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
	if !cfg.EnableLeaderElection || !utf8.Valid(file) {
		file, err = withLeaderElection(file, cfg.EnableLeaderElection)
	}
	return file, changes, err
}

// podPort returns the port of a listen address, if it can be reached from outside the pod.
func podPort(address string) (int, bool) {
	host, text, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(text)
	return port, port != 0 && (host == "" || net.ParseIP(host).IsUnspecified())
}

// withLeaderElection writes a valid config file again, in UTF-8 and with its comments, with leader election on.
func withLeaderElection(file []byte, alreadyOn bool) ([]byte, error) {
	document := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	for stream := yaml.NewDecoder(bytes.NewReader(file)); ; {
		var next yaml.Node
		if err := stream.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(next.Content) > 0 && next.Content[0].Kind == yaml.MappingNode {
			document = &next
		}
	}

	root := document.Content[0]
	var value *yaml.Node
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value == electKey {
			value = root.Content[i+1]
		}
	}
	switch {
	case value == nil:
		value = &yaml.Node{}
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: electKey}, value)
	case !alreadyOn && value.ShortTag() != "!!null":
		return nil, fmt.Errorf("%s: line %d: %s: the Deployment's two replicas would both act on every host; "+
			"remove the line, or write true", configName, value.Line, electKey)
	}
	value.Kind, value.Tag, value.Style, value.Value = yaml.ScalarNode, "!!bool", 0, "true"

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return out.Bytes(), err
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
