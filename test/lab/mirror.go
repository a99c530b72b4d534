package lab

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

const mirrorAddress = IP + ":8000"

// A Mirror serves release files, laid out <upstream host>/<upstream path>. It starts with the
// versions that this package's constants name.
type Mirror struct {
	// URL is where tests, hosts and pods reach it.
	URL string
	// Dir is what it serves. It is this lab's own copy, so tests may change it.
	Dir string

	mu       sync.Mutex
	requests map[string]int
}

func startMirror(ctx context.Context, dir, releases string) (*Mirror, error) {
	if err := run(ctx, "cp", "--recursive", "--reflink=auto", releases+"/.", dir); err != nil {
		return nil, err
	}
	m := &Mirror{URL: "http://" + mirrorAddress, Dir: dir, requests: map[string]int{}}
	files := http.FileServer(http.Dir(dir))
	return m, serve(mirrorAddress, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests[strings.TrimPrefix(r.URL.Path, "/")]++
		m.mu.Unlock()
		files.ServeHTTP(w, r)
	}))
}

// Requests returns how often a path, such as Kubelet.Path(KubernetesVersion), has been asked for.
func (m *Mirror) Requests(path string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[path]
}

// Read returns a release's file.
func (m *Mirror) Read(c Component, version string) ([]byte, error) {
	return os.ReadFile(filepath.Join(m.Dir, c.Path(version)))
}

// Add publishes content as a release, with its checksum. A kubelet that crashes can be a script.
func (m *Mirror) Add(c Component, version string, content []byte) error {
	return writeRelease(m.Dir, c, version, runtime.GOARCH, content)
}

// AddCorrupt publishes a release whose file does not match its checksum.
func (m *Mirror) AddCorrupt(c Component, version string) error {
	if err := m.Add(c, version, []byte("as published")); err != nil {
		return err
	}
	return writeFile(filepath.Join(m.Dir, c.Path(version)), []byte("as damaged"), 0o644)
}

// serve serves HTTP for as long as the lab runs.
func serve(address string, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() { fmt.Fprintf(os.Stderr, "lab: serve %s: %v\n", address, http.Serve(listener, handler)) }()
	return nil
}
