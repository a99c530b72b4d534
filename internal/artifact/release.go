package artifact

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Release is a verified download, unpacked in the cache.
type Release struct {
	Ref Ref
	// URL is where a host would pull the download from, and empty for a mirror that is a directory.
	// It holds the mirror's user and password, if there are any, so keep it out of logs and argv.
	URL string
	// SHA256 is the digest of the download.
	SHA256 string
	// Archive says that the download is a .tar.gz rather than the one File itself.
	Archive bool
	// Files are the programs, sorted by name.
	Files []File

	store *Store
	dir   string
}

// File is one program of a release.
type File struct {
	// Name has only letters, digits and ._- and begins with a letter or a digit.
	Name string
	// Member is the path in the archive, exactly as the archive spells it. It is empty if there is no archive.
	Member string
	Size   int64
	SHA256 string
}

// Open streams a file from the cache. It checks only the size: the host that receives it checks the digest.
func (r *Release) Open(f File) (io.ReadCloser, error) {
	file, err := os.Open(r.path(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, r.damaged()
	} else if err != nil {
		return nil, unavailable(r.Ref, fmt.Errorf("read the cache: %w", err))
	}
	if info, err := file.Stat(); err != nil || info.Size() != f.Size {
		file.Close()
		return nil, r.damaged()
	}
	return file, nil
}

func (r *Release) path(f File) string { return filepath.Join(r.dir, f.Name) }

// load takes the digest and the Files from the cache, if the whole entry is there.
func (r *Release) load() bool {
	i, ok := readIndex(r.dir)
	if !ok || !(&Release{Files: i.Files, dir: r.dir}).present() {
		return false
	}
	r.SHA256, r.Files = i.SHA256, i.Files
	return true
}

// present is the cheap check: every file is there and has its size.
func (r *Release) present() bool {
	for _, f := range r.Files {
		if info, err := os.Stat(r.path(f)); err != nil || !info.Mode().IsRegular() || info.Size() != f.Size {
			return false
		}
	}
	return true
}

// sound is the costly check: every file, and every gzipped copy made so far, has its digest.
func (r *Release) sound() bool {
	for _, f := range r.Files {
		if !fileHasDigest(r.path(f), f.SHA256) || !r.gzipSound(f) {
			return false
		}
	}
	return true
}

func (r *Release) damaged() error {
	return unavailable(r.Ref, fmt.Errorf("its copy in the cache %s was damaged or removed; the next attempt fetches it again", r.store.cache))
}
