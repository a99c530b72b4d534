package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"unbounded-kube.io/machina/internal/version"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

// A program is the path of a machina that a user has installed. It runs in an empty folder, away from the checkout.
type program string

func (p program) try(t *testing.T, args ...string) (string, error) {
	cmd := r.Command(t.Context(), "machina", args...)
	cmd.Path, cmd.Dir = string(p), t.TempDir()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (p program) run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := p.try(t, args...)
	expect.NoError(t, expect.That(err == nil, "machina %s: %v\n%s", args[0], err, out))
	return out
}

const releaseRepository = lab.RegistryAddress + "/owner/machina"

// A labRelease has its image and chart in the lab's registry, and its files in dist.
type labRelease struct {
	dist, image string
	// machina is from the archive.
	machina program
}

func makeRelease(t *testing.T) labRelease {
	dist, unpacked := t.TempDir(), t.TempDir()
	// Without -trimpath, what is already compiled can be used.
	pushed := inCheckout(t, `PATH="$5:$PATH" make release RELEASE_GOFLAGS= VERSION=v9.8.7 REPOSITORY=$3 PLAIN_HTTP=1 ARCH=$4 PLATFORMS=linux/$4 DIST="$1"
		cd "$1"; sha256sum -c SHA256SUMS; tar -C "$2" -xzf machina_v9.8.7_linux_$4.tar.gz`, dist, unpacked, releaseRepository, runtime.GOARCH, r.BinDir)
	expect.Contains(t, pushed, ".tar.gz: OK", "install.yaml: OK", "machina-9.8.7.tgz: OK")

	machina := program(filepath.Join(unpacked, "machina"))
	var build version.Info
	expect.NoError(t, json.Unmarshal([]byte(machina.run(t, "version", "-o", "json")), &build))
	equal(t, "the version", build.Version, "v9.8.7")
	expect.Contains(t, build.Image, releaseRepository+":v9.8.7@sha256:")
	expect.Contains(t, pushed, "Pushed "+build.Image)
	return labRelease{dist, build.Image, machina}
}

// checkManifests needs the namespace to exist, since a dry run does not create it.
func (l labRelease) checkManifests(t *testing.T) {
	path := filepath.Join(l.dist, "install.yaml")
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	equal(t, "install.yaml is what the program installs", string(text) == l.machina.run(t, "manifests"), true)
	expect.Contains(t, run(t, "kubectl", "apply", "--server-side", "--dry-run=server", "-f", path, "-o", "yaml"), "image: "+l.image)
	equal(t, "--external has the image", strings.Contains(l.machina.run(t, "manifests", "--external"), l.image), false)
}

func (l labRelease) checkChart(t *testing.T) {
	chart := "oci://" + releaseRepository + "/charts/machina"
	expect.Contains(t, run(t, "helm", "template", "machina", chart, "--version", "9.8.7", "--plain-http", "--kube-version", lab.KubernetesVersion), `image: "`+l.image+`"`)
}
