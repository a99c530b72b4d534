package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	maxChecksumSize = 64 << 10
	maxDownloadSize = 1 << 30
)

// A source holds release files under <upstream host>/<upstream path>.
// Its errors, those of its readers included, name the file and are fit for a Machine's status.
type source interface {
	// open reads a file of at most limit bytes.
	open(ctx context.Context, file string, limit int64) (io.ReadCloser, error)
	// locate says where a file is, for people: it holds no credentials.
	locate(file string) string
	// pullURL says where a host can download a file, if it can.
	pullURL(file string) string
}

var loginWithoutScheme = regexp.MustCompile(`^[^/]*:.*@`)

func newSource(mirror string) (source, error) {
	if mirror == "" {
		return newWeb(nil), nil
	}
	if !strings.Contains(mirror, "://") && !loginWithoutScheme.MatchString(mirror) {
		dir, err := filepath.Abs(mirror)
		return directory(dir), err
	}
	// An @ in the path is the end of a password that holds a slash. Neither it nor the parser's error can be shown.
	base, err := url.Parse(mirror)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" ||
		base.RawQuery != "" || base.Fragment != "" || strings.Contains(base.EscapedPath(), "@") {
		return nil, errors.New("the mirror must be a directory, or an http or https URL with no query; percent-encode any / ? # or % in its password")
	}
	return newWeb(base), nil
}

// directory is a mirror on the controller's own disk.
type directory string

func (d directory) locate(file string) string {
	return filepath.Join(string(d), filepath.FromSlash(file))
}

func (directory) pullURL(string) string { return "" }

func (d directory) open(_ context.Context, file string, limit int64) (io.ReadCloser, error) {
	name := d.locate(file)
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; %s", name, remedyNotInMirror)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file; %s", name, remedyNotInMirror)
	case info.Size() > limit:
		return nil, tooLarge(name, limit)
	}
	return os.Open(name)
}

const remedyNotInMirror = "check the version, or add it to the mirror with `machina bundle`"

func tooLarge(where string, limit int64) error {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit >= 1<<30 {
		size = fmt.Sprintf("%d GiB", limit>>30)
	}
	return fmt.Errorf("%s is larger than the %s that such a file may have; check that it is the right file", where, size)
}

// checksum is a published checksum file, and the digest that it gives for one release file.
type checksum struct {
	text   []byte
	digest string
}

func readChecksum(ctx context.Context, from source, up upstream) (checksum, error) {
	body, err := from.open(ctx, up.checksumPath, maxChecksumSize)
	if err != nil {
		return checksum{}, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return checksum{}, err
	}
	digest, err := parseChecksum(text, path.Base(up.path))
	if err != nil {
		return checksum{}, fmt.Errorf("%s %w; check that it is the file as published", from.locate(up.checksumPath), err)
	}
	return checksum{text, digest}, nil
}

// download copies a release file, and fails if it does not have the digest.
func download(ctx context.Context, from source, up upstream, digest string, to io.Writer) (int64, error) {
	body, err := from.open(ctx, up.path, maxDownloadSize)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	size, got, err := copyAndHash(to, body)
	if err != nil {
		return 0, err
	}
	if got != digest {
		return 0, fmt.Errorf("%s does not match its published checksum %s, so it was damaged or altered; replace it in the mirror, or check any proxy on the way",
			from.locate(up.path), digest)
	}
	return size, nil
}
