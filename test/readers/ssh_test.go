package readers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"unbounded-kube.io/machina/internal/cli/sshconfig"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/sshtest"
)

func route(t *testing.T, config sshconfig.Config, alias string) []sshconfig.Host {
	t.Helper()
	hops, err := config.Route(sshconfig.Destination{Host: alias})
	expect.NoError(t, err)
	return hops
}

func summary(hops []sshconfig.Host) string {
	h, jump := hops[len(hops)-1], ""
	if len(hops) > 1 {
		jump = hops[len(hops)-2].HostName
	}
	return fmt.Sprintln(h.User, h.HostName, h.Port, jump, h.KnownHostsFiles)
}

func sshsSummary(t *testing.T, file, alias string) string {
	t.Helper()
	said := map[string]string{}
	for line := range strings.Lines(string(output(t, "ssh", "-G", "-T", "-F", file, alias))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		said[key] = value
	}
	return fmt.Sprintln(said["user"], said["hostname"], said["port"], said["proxyjump"], strings.Fields(said["userknownhostsfile"]+" "+said["globalknownhostsfile"]))
}

func TestTheUsersAndTheSystemsConfigAreReadAsSSHReadsThem(t *testing.T) {
	lab.NeedProgram(t, "ssh", "openssh-client")
	dir := inFolderWith(t, map[string]string{
		"user":                     "Host rack-* !rack-0\n HostName %h.Example.com\n Port 2200\nMatch host *.example.com !originalhost rack-2\n ProxyJump jump\nHost mine\n User me\n GlobalKnownHostsFile /a /b\n",
		"etc/ssh_config.d/10.conf": "Host rack-1\n User site\n",
	})
	const rest = "\nHost *\n User everyone\n Port 2222\n UserKnownHostsFile /known/%h\n"
	expect.NoError(t, os.WriteFile("etc/ssh_config", []byte("Include ssh_config.d/*.conf"+rest), 0o600))
	expect.NoError(t, os.WriteFile("both", []byte("Include "+dir+"/user "+dir+"/etc/ssh_config.d/*.conf"+rest), 0o600))
	config, err := sshconfig.LoadDefault(dir+"/user", dir+"/etc/ssh_config")
	expect.NoError(t, err)
	for _, alias := range []string{"rack-0", "rack-1", "rack-2", "mine", "other"} {
		if got, want := summary(route(t, config, alias)), sshsSummary(t, "both", alias); got != want {
			t.Errorf("%s: machina has %sand ssh %s", alias, got, want)
		}
	}
}

func TestMatchTagged(t *testing.T) {
	lab.NeedProgram(t, "ssh", "openssh-client")
	inFolderWith(t, map[string]string{"config": "Host a\n Tag edge\nMatch tagged edge,core\n User tagged\nMatch !tagged edge\n User plain\nHost *\n UserKnownHostsFile /known\n"})
	config, err := sshconfig.Load("config")
	expect.NoError(t, err)
	knowsTags := exec.CommandContext(t.Context(), "ssh", "-G", "-F", "config", "a").Run() == nil // from OpenSSH 9.4
	t.Log("this ssh knows of tags:", knowsTags)
	for alias, user := range map[string]string{"a": "tagged", "b": "plain"} {
		if hops := route(t, config, alias); hops[0].User != user || knowsTags && summary(hops) != sshsSummary(t, "config", alias) {
			t.Errorf("%s: %s", alias, summary(hops))
		}
	}
}

func TestAHostThatTheSystemKnowsWithoutItsPortIsPinnedAsSSHTrustsIt(t *testing.T) {
	lab.NeedProgram(t, "ssh", "openssh-client")
	server, err := sshtest.Listen(sshtest.Options{})
	expect.NoError(t, err)
	defer server.Close()
	address, port, _ := net.SplitHostPort(server.Addr())
	key := server.HostKey()
	dir := inFolderWith(t, map[string]string{"known": address + " " + key + "\n"})
	expect.NoError(t, os.WriteFile("config", []byte("Port "+port+"\nUserKnownHostsFile /dev/null\nGlobalKnownHostsFile "+dir+"/known\n"), 0o600))

	said, _ := exec.CommandContext(t.Context(), "ssh", "-F", "config", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes", "-o", "PubkeyAuthentication=no", address).CombinedOutput()
	if !strings.Contains(string(said), "Permission denied") {
		t.Fatalf("ssh did not get past the host's key: %s", said)
	}
	config, err := sshconfig.Load("config")
	expect.NoError(t, err)
	if pins, err := new(sshconfig.KnownHosts).Pins(route(t, config, address)[0]); err != nil || !slices.Equal(pins, []string{key}) {
		t.Errorf("machina pins %v: %v", pins, err)
	}
}
