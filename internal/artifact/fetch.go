package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// fetch makes a release's cache entry and fills in its Files.
// The entry is built aside and renamed into place, so that nobody sees half of one.
func (s *Store) fetch(ctx context.Context, r *Release, up upstream) error {
	scratch, err := s.cache.scratch()
	if err != nil {
		return s.cache.unusable(err)
	}
	defer os.RemoveAll(scratch)
	if err := s.build(ctx, r, up, scratch); err != nil {
		if disk, ok := errors.AsType[*fs.PathError](err); ok && filepath.Dir(disk.Path) == scratch {
			return s.cache.unusable(disk)
		}
		return err
	}
	// The rename fails if an entry is in the way: a quicker process's, which it may be reading by now, or a damaged one.
	if os.Rename(scratch, r.dir) == nil || r.load() {
		return nil
	}
	if err := errors.Join(os.RemoveAll(r.dir), os.Rename(scratch, r.dir)); err != nil && !r.load() {
		return s.cache.unusable(err)
	}
	return nil
}

func (s *Store) build(ctx context.Context, r *Release, up upstream, dir string) error {
	name := string(r.Ref.Component)
	if r.Archive {
		name = ".archive"
		defer os.Remove(filepath.Join(dir, name))
	}
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := download(ctx, s.source, up, r.SHA256, file)
	if err != nil {
		return err
	}
	if !r.Archive {
		r.Files = []File{{Name: name, Size: size, SHA256: r.SHA256}}
	} else if r.Files, err = unpack(io.NewSectionReader(file, 0, size), up.archive, dir); err != nil {
		return fmt.Errorf("unpack %s: %w; check that it is the file as published", s.source.locate(up.path), err)
	}
	if err := file.Close(); err != nil {
		return err
	}
	return writeIndex(dir, index{r.SHA256, r.Files})
}
