package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	maxFileSize = 1 << 20
	// Past these, the file is not a config file with mistakes but some other file, and is not repeated at length.
	maxMistakes  = 20
	maxKeySize   = 64
	maxValueSize = 4096
	// retiredKey is passed over in a file that still has it. A leader is always elected.
	retiredKey = "enableLeaderElection"
)

// LoadConfig reads the file at path over DefaultConfig. An empty path gives the defaults.
// Every mistake is reported at once, each with its line, its key and the remedy.
func LoadConfig(path string) (Config, error) {
	if path == "" {
		return DefaultConfig(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("read the config file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Config{}, fmt.Errorf("read the config file: %w", err)
	}
	return Parse(path, data)
}

// Parse is LoadConfig for a file that has been read already. The name appears in errors.
func Parse(name string, data []byte) (Config, error) {
	if len(data) > maxFileSize {
		return Config{}, fmt.Errorf("%s: a config file can be at most 1 MiB; is this the right file?", name)
	}
	root, err := onlyDocument(data)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, err)
	}
	cfg := DefaultConfig()
	d := decoder{file: name, lines: map[string]int{}}
	if root != nil {
		d.mapping(root, "", keys(&cfg))
	}
	d.conflicts(&cfg)
	if len(d.mistakes) > 0 {
		return Config{}, errors.Join(d.mistakes...)
	}
	return cfg, nil
}

// onlyDocument returns the one YAML document that holds anything, or nil.
func onlyDocument(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := stream.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, explainSyntax(err, data)
		}
		if len(doc.Content) == 0 || isNull(doc.Content[0]) {
			continue
		}
		if root != nil {
			return nil, fmt.Errorf("line %d: a second document begins; put all keys in one", doc.Content[0].Line)
		}
		root = doc.Content[0]
	}
}

// A key is either a value, which set parses and stores, or a section of further keys.
type key struct {
	name    string
	set     func(text string) error
	section []key
}

type decoder struct {
	file     string
	lines    map[string]int
	mistakes []error
}

func (d *decoder) refuse(line int, path, why string) {
	d.mistakes = append(d.mistakes, fmt.Errorf("%s: line %d: %s: %s", d.file, line, path, why))
}

// conflicts refuses values that are each good but do not go together.
func (d *decoder) conflicts(cfg *Config) {
	if cfg.Artifacts.Delivery == Pull && cfg.Artifacts.Mirror != "" && !isURL(cfg.Artifacts.Mirror) {
		d.refuse(d.lines["artifacts.delivery"], "artifacts.delivery",
			"hosts cannot pull from a directory; serve artifacts.mirror over HTTP, or use Push")
	}
	if aks := cfg.AKS; aks.ClusterID == "" && aks != DefaultConfig().AKS {
		d.refuse(max(d.lines["aks.agentPool"], d.lines["aks.require"], d.lines["aks.followRemote"], d.lines["aks.cloud"]), "aks", "this has no effect without aks.clusterID; set that too")
	}
	if _, port, err := net.SplitHostPort(cfg.ProbeAddr); err == nil && port != "0" && cfg.ProbeAddr == cfg.MetricsAddr {
		last, other := "probeAddr", "metricsAddr"
		if d.lines[other] > d.lines[last] {
			last, other = other, last
		}
		d.refuse(d.lines[last], last, fmt.Sprintf("%s is %q too; give each a port of its own", other, cfg.ProbeAddr))
	}
}

func (d *decoder) mapping(node *yaml.Node, prefix string, known []key) {
	if node.Kind != yaml.MappingNode {
		what := strings.TrimSuffix(prefix, ".")
		if what == "" {
			what = "the file"
		}
		d.refuse(node.Line, what, "must hold `key: value` lines, with these keys: "+names(known))
		return
	}
	for i := 0; i < len(node.Content) && len(d.mistakes) < maxMistakes; i += 2 {
		name, value := node.Content[i], node.Content[i+1]
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		k, ok := find(known, name.Value)
		if prefix+name.Value == retiredKey {
			continue
		}
		if !ok {
			typed := fmt.Sprintf("%.*s", maxKeySize, name.Value)
			d.refuse(name.Line, prefix+typed, "unknown key; "+suggest(typed, known))
			continue
		}
		path := prefix + k.name
		if first, twice := d.lines[path]; twice {
			d.refuse(name.Line, path, fmt.Sprintf("already set on line %d; keep one", first))
			continue
		}
		d.lines[path] = name.Line
		switch {
		case isNull(value):
		case k.section != nil:
			d.mapping(value, path+".", k.section)
		case value.Kind != yaml.ScalarNode:
			d.refuse(name.Line, path, "takes one value, not a list or a map; put it in quotes if it begins with [ or {")
		case len(value.Value) > maxValueSize:
			d.refuse(name.Line, path, fmt.Sprintf("a value can have at most %d bytes", maxValueSize))
		default:
			if err := k.set(strings.TrimSpace(value.Value)); err != nil {
				d.refuse(name.Line, path, err.Error())
			}
		}
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func find(known []key, name string) (key, bool) {
	for _, k := range known {
		if k.name == name {
			return k, true
		}
	}
	return key{}, false
}

func names(known []key) string {
	list := make([]string, len(known))
	for i, k := range known {
		list[i] = k.name
	}
	return strings.Join(list, ", ")
}
