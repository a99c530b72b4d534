package artifact

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"unbounded-kube.io/machina/test/expect"
)

func flipAByte(name string) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	data[len(data)/2] ^= 0xff
	return os.WriteFile(name, data, 0o600)
}

func TestDamageThatShowsHealsAtTheNextGet(t *testing.T) {
	for name, damage := range map[string]func(*Release, File) error{
		"a file is truncated":         func(r *Release, f File) error { return os.Truncate(r.path(f), 10) },
		"a file is deleted":           func(r *Release, f File) error { return os.Remove(r.path(f)) },
		"the whole cache is deleted":  func(r *Release, _ File) error { return os.RemoveAll(string(r.store.cache)) },
		"a gzipped copy is truncated": func(r *Release, f File) error { return os.Truncate(r.gzipPath(f), 30) },
		"a gzipped copy is emptied":   func(r *Release, f File) error { return os.Truncate(r.gzipPath(f), 0) },
		"the index is deleted":        func(r *Release, _ File) error { return os.Remove(filepath.Join(r.dir, indexName)) },
		"a digest in the index is changed": func(r *Release, f File) error {
			name := filepath.Join(r.dir, indexName)
			data, err := os.ReadFile(name)
			return errors.Join(err, os.WriteFile(name, bytes.ReplaceAll(data, []byte(f.SHA256), []byte(digestOf(nil))), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, restart := range []bool{false, true} {
				m, cacheDir := newMirror(t), t.TempDir()
				s := newStore(t, m.dir, cacheDir)
				r := get(t, s, containerd)
				wantIntact(t, r)
				expect.NoError(t, damage(r, r.Files[1]))
				if restart {
					s = newStore(t, m.dir, cacheDir)
				}
				wantIntact(t, get(t, s, containerd))
			}
		})
	}
}

func TestHiddenDamageHealsAfterVerify(t *testing.T) {
	for name, victim := range map[string]func(*Release, File) string{
		"a file has a wrong byte":         (*Release).path,
		"a gzipped copy has a wrong byte": (*Release).gzipPath,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t)
			s := newStore(t, serve(t, m).URL, t.TempDir())
			r := get(t, s, cni)
			wantIntact(t, r)
			expect.NoError(t, s.Verify(t.Context(), r))

			expect.NoError(t, flipAByte(victim(r, r.Files[1])))
			if get(t, s, cni); m.requests.Load() != 2 {
				t.Error("Get hashed the cache, or Verify dropped a sound entry")
			}
			wantUnavailable(t, s.Verify(t.Context(), r), "was damaged")
			wantIntact(t, get(t, s, cni))

			// A second host's complaint about the old copy arrives late.
			expect.NoError(t, s.Verify(t.Context(), r))
			if get(t, s, cni); m.requests.Load() != 4 {
				t.Errorf("%d requests, want those of two downloads", m.requests.Load())
			}
		})
	}
}

func TestAFileDamagedSinceGetIsNotHandedOut(t *testing.T) {
	r := get(t, newStore(t, newMirror(t).dir, t.TempDir()), cni)
	expect.NoError(t, errors.Join(os.Truncate(r.path(r.Files[0]), 10), os.Remove(r.path(r.Files[1]))))
	for _, f := range r.Files {
		_, err := r.Open(f)
		wantUnavailable(t, err, "was damaged or removed")
		_, _, err = r.OpenGzip(f)
		wantUnavailable(t, err, "was damaged or removed")
	}
}

func TestAFileIsGzippedOnce(t *testing.T) {
	r := get(t, newStore(t, newMirror(t).dir, t.TempDir()), kubelet)
	wantIntact(t, r)
	expect.NoError(t, os.Remove(r.path(r.Files[0])))
	zipped, _, err := r.OpenGzip(r.Files[0])
	expect.NoError(t, err)
	expect.NoError(t, zipped.Close())
}

func TestOnlyAbandonedDownloadsAreSwept(t *testing.T) {
	cacheDir, longAgo := t.TempDir(), time.Now().Add(-time.Hour)
	dirs := []struct {
		name      string
		lastWrite time.Time
		kept      bool
	}{
		{scratchPrefix + "killed", longAgo, false},
		{scratchPrefix + "slow", time.Now(), true},
		{"the operator's", longAgo, true},
	}
	for _, d := range dirs {
		dir := filepath.Join(cacheDir, d.name)
		file := filepath.Join(dir, "kubelet")
		expect.NoError(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(file, nil, 0o600),
			os.Chtimes(file, d.lastWrite, d.lastWrite), os.Chtimes(dir, longAgo, longAgo)))
	}
	get(t, newStore(t, newMirror(t).dir, cacheDir), kubelet)
	for _, d := range dirs {
		if _, err := os.Stat(filepath.Join(cacheDir, d.name)); (err == nil) != d.kept {
			t.Errorf("%s: %v, want kept=%v", d.name, err, d.kept)
		}
	}
}
