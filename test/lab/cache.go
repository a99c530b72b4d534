package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// cacheDir returns a directory of the lab's cache, which all checkouts share.
func cacheDir(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache directory: %w", err)
	}
	dir := filepath.Join(base, "machina-lab", name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("create the cache directory: %w", err)
	}
	return dir, nil
}

// cached returns the directory that build fills, calling build only if this recipe has not been
// built before. The recipe must hold everything that decides the result.
func cached(ctx context.Context, name string, recipe []string, build func(dir string) error) (string, error) {
	base, err := cacheDir("assets")
	if err != nil {
		return "", err
	}
	key := sha256.Sum256([]byte(strings.Join(recipe, "\x00")))
	dir := filepath.Join(base, fmt.Sprintf("%s-%x", name, key[:6]))
	if exists(dir) {
		return dir, nil
	}

	held, err := lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer held.Close()
	if exists(dir) {
		return dir, nil
	}

	fmt.Fprintf(os.Stderr, "lab: preparing %s (first use only)\n", name)
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", fmt.Errorf("remove an interrupted build of %s: %w", name, err)
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", fmt.Errorf("prepare %s: %w", name, err)
	}
	defer os.RemoveAll(partial)
	if err := build(partial); err != nil {
		return "", fmt.Errorf("prepare %s: %w", name, err)
	}
	if err := os.Rename(partial, dir); err != nil {
		return "", fmt.Errorf("store %s: %w", name, err)
	}
	return dir, nil
}

// lock waits for an exclusive lock on path. Closing the file releases it, and so does dying.
func lock(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open lock: %w", err)
	}
	// A blocking flock could not be cancelled.
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		return tryLock(file)
	})
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}
