package artifact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// cache is a directory with one entry per release. An entry is a directory that holds the programs
// and, under names with a leading dot that no program can have, an index and the gzipped copies.
type cache string

const (
	indexName     = ".index"
	scratchPrefix = ".machina-partial-"
	// abandonedAfter is well past the stall limit, so a live process has written to its scratch since.
	abandonedAfter = 10 * time.Minute
)

// entry depends on the origin too, since two mirrors may hold different builds of one version.
func (c cache) entry(ref Ref, origin string) string {
	return filepath.Join(string(c), fmt.Sprintf("%s-%s-%s-%.12s", ref.Component, ref.Version, ref.Arch, digestOf([]byte(origin))))
}

// scratch makes a directory to work in, and clears away those that killed processes left.
func (c cache) scratch() (string, error) {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if dir := filepath.Join(string(c), entry.Name()); strings.HasPrefix(entry.Name(), scratchPrefix) && abandoned(dir) {
			_ = os.RemoveAll(dir) // it only takes up room, and the next sweep tries again
		}
	}
	return os.MkdirTemp(string(c), scratchPrefix)
}

func abandoned(dir string) bool {
	recent := func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && time.Since(info.ModTime()) < abandonedAfter
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if recent(filepath.Join(dir, entry.Name())) {
			return false
		}
	}
	return !recent(dir)
}

func (c cache) unusable(err error) error {
	// The rest of the error is a temporary name.
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write to the cache %s: %w; make room there, or set artifacts.cacheDir to a writable directory", c, err)
}

// index describes an entry. On disk it follows a line with its own digest, since nothing else could show it to be wrong.
type index struct {
	SHA256 string
	Files  []File
}

func writeIndex(dir string, i index) error {
	text, err := json.Marshal(i)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, indexName), fmt.Appendf(nil, "%s\n%s", digestOf(text), text), 0o600)
}

func readIndex(dir string) (i index, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, indexName))
	digest, text, _ := bytes.Cut(data, []byte("\n"))
	ok = err == nil && string(digest) == digestOf(text) && json.Unmarshal(text, &i) == nil
	return i, ok
}
