package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/test/expect"
)

var (
	kubelet    = Ref{Kubelet, "1.34.3", "amd64"}
	containerd = Ref{Containerd, "2.3.7", "amd64"}
	runc       = Ref{Runc, "1.5.3", "amd64"}
	runcARM    = Ref{Runc, "1.5.3", "arm64"}
	cni        = Ref{CNIPlugins, "1.9.1", "arm64"}
	everything = []Ref{kubelet, containerd, runc, runcARM, cni}
)

// The paths are spelled out, so that the tests hold the code to upstream's names.
const (
	kubeletPath    = "dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet"
	containerdPath = "github.com/containerd/containerd/releases/download/v2.3.7/containerd-static-2.3.7-linux-amd64.tar.gz"
	runcDir        = "github.com/opencontainers/runc/releases/download/v1.5.3/"
	cniPath        = "github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-arm64-v1.9.1.tgz"
)

// content is what the program of that name holds.
func content(name string) []byte { return bytes.Repeat([]byte("the program "+name+"\n"), 500) }

func program(name string) tar.Header {
	return tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o755}
}

func tarball(t testing.TB, members ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, header := range members {
		var body []byte
		if header.Typeflag == tar.TypeReg {
			body = content(path.Base(header.Name))
		}
		header.Size = int64(len(body))
		expect.NoError(t, archive.WriteHeader(&header))
		_, err := archive.Write(body)
		expect.NoError(t, err)
	}
	expect.NoError(t, archive.Close())
	expect.NoError(t, zipped.Close())
	return out.Bytes()
}

// mirror is a directory with every component, each with upstream's kind of checksum file.
type mirror struct {
	t        *testing.T
	dir      string
	requests atomic.Int32
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{t: t, dir: t.TempDir()}
	m.write(kubeletPath, content("kubelet"))
	m.write(kubeletPath+".sha256", []byte(digestOf(content("kubelet"))))
	m.write(runcDir+"runc.amd64", content("runc"))
	m.write(runcDir+"runc.arm64", content("runc for arm"))
	m.write(runcDir+"runc.sha256sum", []byte("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n"+
		digestOf(content("runc"))+"  runc.amd64\n"+digestOf(content("runc for arm"))+"  runc.arm64\n"+
		"-----BEGIN PGP SIGNATURE-----\n\nabcd\n-----END PGP SIGNATURE-----\n"))
	m.publish(containerdPath, ".sha256sum", tarball(t, tar.Header{Typeflag: tar.TypeDir, Name: "bin/"},
		program("bin/ctr"), program("bin/containerd-stress"), program("bin/containerd"), program("bin/containerd-shim-runc-v2")))
	m.publish(cniPath, ".sha256", tarball(t, tar.Header{Typeflag: tar.TypeDir, Name: "./", Mode: 0o755},
		program("./loopback"), program("./README.md"), program("./LICENSE"), program("./bridge")))
	return m
}

func (m *mirror) write(file string, data []byte) {
	expect.NoError(m.t, os.MkdirAll(filepath.Join(m.dir, path.Dir(file)), 0o755))
	expect.NoError(m.t, os.WriteFile(filepath.Join(m.dir, file), data, 0o644))
}

func (m *mirror) publish(file, suffix string, data []byte) {
	m.write(file, data)
	m.write(file+suffix, []byte(digestOf(data)+"  "+path.Base(file)+"\n"))
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.requests.Add(1)
	http.ServeFile(w, r, filepath.Join(m.dir, r.URL.Path))
}

// withKubelet serves the mirror, but leaves the answer for kubelet itself to a handler.
func (m *mirror) withKubelet(handler http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", m)
	mux.Handle("/"+kubeletPath, handler)
	return mux
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func newStore(t *testing.T, mirror, cacheDir string) *Store {
	t.Helper()
	s, err := NewStore(mirror, cacheDir)
	expect.NoError(t, err)
	return s
}

func get(t *testing.T, s *Store, ref Ref) *Release {
	t.Helper()
	r, err := s.Get(t.Context(), ref)
	expect.NoError(t, err)
	return r
}

// wantIntact reads every file of a release, plain and gzipped.
func wantIntact(t *testing.T, r *Release) {
	t.Helper()
	for _, f := range r.Files {
		want := content(f.Name)
		if f.Size != int64(len(want)) || f.SHA256 != digestOf(want) {
			t.Errorf("%+v has the wrong size or digest", f)
		}
		plain, err := r.Open(f)
		expect.NoError(t, err)
		if !bytes.Equal(readAll(t, plain), want) {
			t.Errorf("%s has the wrong content", f.Name)
		}
		zipped, size, err := r.OpenGzip(f)
		expect.NoError(t, err)
		data := readAll(t, zipped)
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		expect.NoError(t, err)
		if int64(len(data)) != size || size >= f.Size || !bytes.Equal(readAll(t, unzipped), want) {
			t.Errorf("%s gzipped has the wrong content, or %d bytes and a size of %d", f.Name, len(data), size)
		}
	}
}

func wantUnavailable(t *testing.T, err error, words string) {
	t.Helper()
	if failure.ReasonOf(err, "") != v1alpha3.ReasonArtifactUnavailable || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want ArtifactUnavailable with %q", err, words)
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v (%v), want nothing", dir, entries, err)
	}
}

func readAll(t *testing.T, r io.ReadCloser) []byte {
	t.Helper()
	defer r.Close()
	data, err := io.ReadAll(r)
	expect.NoError(t, err)
	return data
}
