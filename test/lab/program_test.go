package lab_test

import (
	"strings"
	"testing"

	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

func TestTheMirrorsProgramsAreTheVersionsThatItNames(t *testing.T) {
	t.Parallel()
	host := theLab.TestHost(t, lab.HostOptions{})
	url := func(c lab.Component, version string) string { return theLab.Mirror.URL + "/" + c.Path(version) }
	out, err := host.Run(t.Context(), `cd /root; curl -fsS -o runc "$1"; chmod +x runc; ./runc --version; curl -fsS "$2" | tar -xz; ./bridge`,
		url(lab.Runc, lab.RuncVersion), url(lab.CNIPlugins, lab.CNIPluginsVersion))
	expect.NoError(t, err)
	for _, want := range []string{"runc version " + lab.RuncVersion + "\n", "libseccomp: ", "bridge plugin v" + lab.CNIPluginsVersion + "\n"} {
		if !strings.Contains(out, want) {
			t.Errorf("missing %q in:\n%s", want, out)
		}
	}
}

func TestAnOperatorsProgramsRunOnAHost(t *testing.T) {
	t.Parallel()
	host := theLab.TestHost(t, lab.HostOptions{})
	for program, use := range map[lab.Program]struct{ script, want string }{
		lab.Crictl:    {"touch /etc/crictl.yaml; crictl config --set timeout=7; cat /etc/crictl.yaml", "timeout: 7"},
		lab.NvidiaCTK: {"nvidia-ctk runtime configure --runtime=containerd; cat /etc/containerd/conf.d/*nvidia*", "nvidia-container-runtime"},
	} {
		expect.NoError(t, host.Install(t.Context(), program))
		if out, err := host.Run(t.Context(), use.script); err != nil || !strings.Contains(out, use.want) {
			t.Errorf("%s: got %q, %v, want %q in it", program, out, err, use.want)
		}
	}
	if err := host.Install(t.Context(), "unknown"); err == nil || !strings.Contains(err.Error(), "no such part") {
		t.Errorf("installing an unknown program: got %v", err)
	}
}
