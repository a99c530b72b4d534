package artifact

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Bundle makes dir a mirror that holds the releases, copied as published from the store's source with their
// checksum files. What dir already holds intact is not fetched again. It tries every release, and reports all that fail.
func Bundle(ctx context.Context, s *Store, refs []Ref, dir string) error {
	var failures []error
	for _, ref := range refs {
		err := bundle(ctx, s.source, ref, directory(dir))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failures = append(failures, unavailable(ref, err))
		}
	}
	return errors.Join(failures...)
}

func bundle(ctx context.Context, from source, ref Ref, to directory) error {
	up, err := ref.upstream()
	if err != nil {
		return err
	}
	if sum, err := readChecksum(ctx, to, up); err == nil && fileHasDigest(to.locate(up.path), sum.digest) {
		return nil
	}
	sum, err := readChecksum(ctx, from, up)
	if err != nil {
		return err
	}
	err = publish(to.locate(up.path), func(file io.Writer) error {
		_, err := download(ctx, from, up, sum.digest, file)
		return err
	})
	if err != nil {
		return err
	}
	return publish(to.locate(up.checksumPath), func(file io.Writer) error {
		_, err := file.Write(sum.text)
		return err
	})
}

// publish writes a file whole or not at all, readable by the web server that may already be serving the mirror.
func publish(name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(name), scratchPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
