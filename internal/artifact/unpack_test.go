package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"unbounded-kube.io/machina/test/expect"
)

func TestUnsafeArchivesAreRefused(t *testing.T) {
	outside := t.TempDir()
	var crowd []tar.Header
	for i := range maxMembers + 1 {
		crowd = append(crowd, tar.Header{Typeflag: tar.TypeDir, Name: fmt.Sprint("dir", i)})
	}
	var bomb bytes.Buffer
	zipped := gzip.NewWriter(&bomb)
	expect.NoError(t, tar.NewWriter(zipped).WriteHeader(&tar.Header{Name: "bridge", Mode: 0o755, Size: maxUnpackedSize + 1}))
	expect.NoError(t, zipped.Close())
	whole := tarball(t, program("bridge"))

	for name, c := range map[string]struct {
		archive []byte
		words   string
	}{
		"a member climbs out":       {tarball(t, program("../../escaped")), "points outside"},
		"a member is absolute":      {tarball(t, program(filepath.Join(outside, "escaped"))), "points outside"},
		"a member takes a detour":   {tarball(t, program("docs/../bridge")), "plain name"},
		"a name is shell":           {tarball(t, program("a$(b)")), "plain name"},
		"a name is an option":       {tarball(t, program("--version")), "plain name"},
		"a program is a symlink":    {tarball(t, tar.Header{Typeflag: tar.TypeSymlink, Name: "bridge", Linkname: outside, Mode: 0o777}, program("bridge/escaped")), "not a plain file"},
		"a program is a hard link":  {tarball(t, tar.Header{Typeflag: tar.TypeLink, Name: "bridge", Linkname: outside, Mode: 0o755}), "not a plain file"},
		"a program comes twice":     {tarball(t, program("bridge"), program("./bridge")), "bridge twice"},
		"there is only paperwork":   {tarball(t, program("LICENSE")), "no program"},
		"there are too many files":  {tarball(t, crowd...), "more than 2 GiB or 256 files"},
		"a file is too large":       {bomb.Bytes(), "more than 2 GiB or 256 files"},
		"the archive ends too soon": {whole[:len(whole)-30], "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t)
			m.publish(cniPath, ".sha256", c.archive)
			s := newStore(t, m.dir, filepath.Join(outside, "cache"))
			_, err := s.Get(t.Context(), cni)
			wantUnavailable(t, err, c.words)
			expect.NoError(t, os.Remove(string(s.cache)))
			wantEmpty(t, outside)
		})
	}
}

func TestContainerdNeedsAllItsPrograms(t *testing.T) {
	m := newMirror(t)
	m.publish(containerdPath, ".sha256sum", tarball(t, program("./bin/containerd"), program("./bin/ctr")))
	_, err := newStore(t, m.dir, t.TempDir()).Get(t.Context(), containerd)
	wantUnavailable(t, err, "lacks bin/containerd-shim-runc-v2")
}
