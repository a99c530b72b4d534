package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// fetchUpstream takes programs from their makers' download sites.
func fetchUpstream(ctx context.Context, dir, version string, programs []string) error {
	for _, program := range programs {
		content, err := openUpstream(ctx, program, version)
		if err != nil {
			return err
		}
		if err := writeProgram(filepath.Join(dir, program), content); err != nil {
			return err
		}
	}
	return nil
}

func openUpstream(ctx context.Context, program, version string) (io.Reader, error) {
	if program == "etcd" {
		return openUpstreamEtcd(ctx)
	}
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", version, runtime.GOARCH, program)
	return downloadVerified(ctx, url, url+".sha256")
}

func openUpstreamEtcd(ctx context.Context) (io.Reader, error) {
	release := "https://github.com/etcd-io/etcd/releases/download/v" + upstreamEtcdVersion
	name := fmt.Sprintf("etcd-v%s-linux-%s", upstreamEtcdVersion, runtime.GOARCH)
	packed, err := downloadVerified(ctx, release+"/"+name+".tar.gz", release+"/SHA256SUMS")
	if err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", name, err)
	}
	archive := tar.NewReader(unpacked)
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("find etcd in %s: %w", name, err)
		}
		if header.Name == name+"/etcd" {
			return archive, nil
		}
	}
}

func downloadVerified(ctx context.Context, url, checksumURL string) (io.Reader, error) {
	checksums, err := download(ctx, checksumURL)
	if err != nil {
		return nil, err
	}
	content, err := download(ctx, url)
	if err != nil {
		return nil, err
	}
	sum := sha256Hex(content)
	for line := range strings.Lines(string(checksums)) {
		fields := strings.Fields(line)
		if len(fields) > 0 && fields[0] == sum && (len(fields) == 1 || fields[1] == path.Base(url)) {
			return bytes.NewReader(content), nil
		}
	}
	return nil, fmt.Errorf("%s has SHA-256 %s, which %s does not list for it", url, sum, checksumURL)
}

func download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", url, err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("download: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download %s: %s", url, response.Status)
	}
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", url, err)
	}
	return content, nil
}

func sha256Hex(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(content))
}
