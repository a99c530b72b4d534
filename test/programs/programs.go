// Package programs supplies the programs that check the chart and the alert rules.
// It uses one that is on the PATH, and otherwise fetches it into the user's cache, once.
package programs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Helm returns the path of helm.
func Helm(t testing.TB) string {
	t.Helper()
	path, err := FindHelm(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// FindHelm is Helm for use before a lab starts, while there is still a network.
func FindHelm(ctx context.Context) (string, error) {
	return find(ctx, "helm", "kubernetes-helm==4.2.0", `GOBIN="$PWD/bin" go install helm.sh/helm/v4/cmd/helm@v4.2.4`)
}

// Promtool returns the path of promtool.
func Promtool(t testing.TB) string {
	t.Helper()
	// conda-forge has none. It has a package of its own only since Debian 13 and Ubuntu 24.04.
	path, err := find(t.Context(), "promtool", "", `get() { apt-get download promtool || apt-get download prometheus; }
		{ get || { apt-get update; get; }; } && dpkg --extract ./*.deb . && mv usr/bin bin`)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// FindPrometheus returns the path of Debian's Prometheus. It is for use before a lab starts.
func FindPrometheus(ctx context.Context) (string, error) {
	return find(ctx, "prometheus", "", `{ apt-get download prometheus || { apt-get update; apt-get download prometheus; }; } && dpkg --extract ./*.deb . && mv usr/bin bin`)
}

// find takes the program from conda-forge, or without micromamba or a package there from a script that leaves it in ./bin.
func find(ctx context.Context, name, condaPackage, script string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath("micromamba"); err == nil && condaPackage != "" {
		script = `micromamba create --yes --quiet --prefix "$PWD/env" --override-channels --channel conda-forge ` + condaPackage +
			` && mkdir bin && cp env/bin/` + name + ` bin/ && micromamba env remove --yes --quiet --prefix "$PWD/env"`
	}
	path := filepath.Join(cache, "machina-lab", "programs", cmp.Or(condaPackage, "debian"), name)
	if _, err := os.Stat(path); err != nil {
		if err := fetch(ctx, script, path); err != nil {
			return "", fmt.Errorf("fetch %s, which you can also put on the PATH yourself: %w", name, err)
		}
	}
	return path, nil
}

// fetch ends with a rename, so that a run that is cut short, or one beside it, does no harm.
func fetch(ctx context.Context, script, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(filepath.Dir(path)), "partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir = scratch
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(filepath.Join(scratch, "bin", filepath.Base(path)), path)
}
