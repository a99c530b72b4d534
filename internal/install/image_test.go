package install

import (
	"testing"

	"unbounded-kube.io/machina/test/expect"
)

func TestWhichImageIsInstalled(t *testing.T) {
	const repository = "registry.example.com:5000/machina"
	const own = repository + ":v1.10.0@sha256:aa"
	for name, c := range map[string]struct{ flag, release, installed, want string }{
		"a release installs its own":                {"", own, "", own},
		"a release upgrades an earlier one":         {"", own, repository + ":v1.9.0@sha256:bb", own},
		"a release upgrades its candidate":          {"", own, repository + ":v1.10.0-rc.1", own},
		"a release replaces an image with no tag":   {"", own, repository, own},
		"an image from another repository is kept":  {"", own, "mirror.example.com/machina:v1.9.0", "mirror.example.com/machina:v1.9.0"},
		"a build from source keeps what is there":   {"", "", repository + ":v1.9.0", repository + ":v1.9.0"},
		"the flag wins, even against a later image": {own, own, repository + ":v2.0.0", own},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := (Options{Image: c.flag, ReleaseImage: c.release}).chooseImage(c.installed); err != nil || got != c.want {
				t.Errorf("got %q (%v), want %q", got, err, c.want)
			}
		})
	}
}

func TestAReleaseUpgradesItsOwnImageAndNeverGoesBackUnasked(t *testing.T) {
	const repository = "registry.example.com/released"
	installReady(t, Options{Image: repository + ":v1.0.0"})
	upgraded := installReady(t, Options{ReleaseImage: repository + ":v1.1.0"})
	if got := controllerImage(&upgraded.Spec.Template.Spec); got != repository+":v1.1.0" {
		t.Errorf("the image is %s", got)
	}
	progress := listener(func(line string) { t.Errorf("it went ahead: %s", line) })
	expect.Error(t, Apply(t.Context(), server.Config, Options{ReleaseImage: repository + ":v1.0.0"}, progress), "v1.1.0, which is newer", "--image")
}
