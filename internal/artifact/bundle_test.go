package artifact

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"unbounded-kube.io/machina/test/expect"
)

// tree maps each file under dir to its digest.
func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = digestOf(data)
		return err
	}))
	return files
}

func TestABundleIsACopyOfUpstreamThatMendsItself(t *testing.T) {
	m, dir := newMirror(t), filepath.Join(t.TempDir(), "new")
	s := newStore(t, serve(t, m).URL, t.TempDir())
	run := func(when string, wantRequests int32) {
		expect.NoError(t, Bundle(t.Context(), s, everything, dir))
		if got, want := tree(t, dir), tree(t, m.dir); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", when, got, want)
		}
		if n := m.requests.Swap(0); n != wantRequests {
			t.Errorf("%s: %d requests, want %d", when, n, wantRequests)
		}
	}
	run("at first", 10)
	run("run again", 0)
	expect.NoError(t, flipAByte(filepath.Join(dir, cniPath)))
	run("with a damaged file", 2)

	wantIntact(t, get(t, newStore(t, dir, t.TempDir()), containerd))
	if info, err := os.Stat(filepath.Join(dir, kubeletPath)); err != nil || info.Mode().Perm() != 0o644 {
		t.Errorf("a web server could not read %v (%v)", info, err)
	}
}

func TestABundleTakesWhatIsSoundAndReportsTheRest(t *testing.T) {
	m, dir := newMirror(t), t.TempDir()
	m.write(kubeletPath, []byte("damaged"))
	err := Bundle(t.Context(), newStore(t, m.dir, t.TempDir()), []Ref{kubelet, {Runc, "9.9.9", "amd64"}, cni}, dir)
	wantUnavailable(t, err, "does not match")
	wantUnavailable(t, err, "runc 9.9.9 for amd64")
	if files := tree(t, dir); len(files) != 2 || files[cniPath] == "" {
		t.Errorf("got %v, want only the CNI plugins and their checksum", files)
	}
}
