package artifact

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

// OpenGzip is Open for slow links: it streams the file gzipped, and gives the size of that stream.
// The first call compresses the file, which takes seconds; the result stays in the cache.
func (r *Release) OpenGzip(f File) (rc io.ReadCloser, size int64, err error) {
	if file, size, ok := r.openCachedGzip(f); ok {
		return file, size, nil
	}
	_, err = r.store.share(context.Background(), "gzip "+r.path(f), func() (*Release, error) {
		if file, _, ok := r.openCachedGzip(f); ok {
			return r, file.Close()
		}
		return r, r.compress(f)
	})
	if err != nil {
		return nil, 0, err
	}
	if file, size, ok := r.openCachedGzip(f); ok {
		return file, size, nil
	}
	return nil, 0, r.damaged()
}

func (r *Release) gzipPath(f File) string { return filepath.Join(r.dir, "."+f.Name+".gz") }

// openCachedGzip tells a whole copy from a truncated one by its last four bytes, which hold the original's size.
func (r *Release) openCachedGzip(f File) (file *os.File, size int64, ok bool) {
	file, err := os.Open(r.gzipPath(f))
	if err != nil {
		return nil, 0, false
	}
	if info, err := file.Stat(); err == nil {
		var tail [4]byte
		if _, err := file.ReadAt(tail[:], info.Size()-4); err == nil && binary.LittleEndian.Uint32(tail[:]) == uint32(f.Size) {
			return file, info.Size(), true
		}
	}
	file.Close()
	return nil, 0, false
}

func (r *Release) compress(f File) error {
	plain, err := r.Open(f)
	if err != nil {
		return err
	}
	defer plain.Close()
	cache := r.store.cache
	scratch, err := cache.scratch()
	if err != nil {
		return unavailable(r.Ref, cache.unusable(err))
	}
	defer os.RemoveAll(scratch)
	partial := filepath.Join(scratch, f.Name)
	if err = writeGzip(partial, plain); err == nil {
		err = os.Rename(partial, r.gzipPath(f))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return r.damaged()
	} else if err != nil {
		return unavailable(r.Ref, cache.unusable(err))
	}
	return nil
}

func writeGzip(name string, plain io.Reader) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	zipped := gzip.NewWriter(buffered)
	_, err = io.Copy(zipped, plain)
	return errors.Join(err, zipped.Close(), buffered.Flush(), file.Close())
}

func (r *Release) gzipSound(f File) bool {
	file, err := os.Open(r.gzipPath(f))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	return err == nil && hasDigest(io.LimitReader(plain, f.Size+1), f.SHA256)
}
