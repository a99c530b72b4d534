package cli

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/text/encoding/unicode"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/draft"
	"unbounded-kube.io/machina/test/sshtest"
)

// home gives the test a home with a default key, and no cluster. It returns a function that writes a file there.
func home(t *testing.T) func(name, text string) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("KUBECONFIG", filepath.Join(dir, "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write(".ssh/id_ed25519", string(sshtest.NewKey().PEM))
	return write
}

func machina(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	root := Machina()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(t.Output())
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func drafts(t *testing.T, args ...string) (machines []v1alpha3.Machine, secrets int) {
	t.Helper()
	out, err := machina(t, append(args, "--dry-run", "-o", "json")...)
	var list struct{ Items []v1alpha3.Machine }
	if err != nil || json.Unmarshal([]byte(out), &list) != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	machines = slices.DeleteFunc(slices.Clone(list.Items), func(m v1alpha3.Machine) bool { return m.Kind != "Machine" })
	return machines, len(list.Items) - len(machines)
}

func describe(machines []v1alpha3.Machine) string {
	var lines []string
	for _, m := range machines {
		line := m.Name
		for _, hop := range m.Spec.SSH.Hops() {
			line += " " + hop.Username + "@" + hop.Host
		}
		lines = append(lines, line+" "+strings.ReplaceAll(fmt.Sprint(slices.Sorted(maps.Keys(m.Labels))), draft.GroupPrefix, ""))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestEveryKindOfInventoryReadsAlikeHoweverItIsSaved(t *testing.T) {
	const want = `10-1-0-4 ops@jump.example.com ubuntu@10.1.0.4 [edge workers]
big-box admin@10.0.0.9 [gpu workers]
gpu01 ubuntu@gpu01:2222 [gpu workers]
gpu02 ubuntu@gpu02:2222 [gpu workers]`
	write := home(t)
	for _, name := range []string{"hosts.ini", "hosts.yaml", "hosts.csv"} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		text := string(data)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		files := map[string]string{name: text, "no-extension": text, "windows/" + name: "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n"), "wide/" + name: wide}
		if name == "hosts.csv" {
			files["titled.csv"] = "Our racks;;\n;;\n" + strings.Replace(strings.ReplaceAll(text, ",", ";"), "name;address", "Name;IP Address", 1) + ";;;;;\n"
		}
		for path, saved := range files {
			if machines, secrets := drafts(t, "import", write(path, saved)); describe(machines) != want || secrets != 1 {
				t.Errorf("%s as %s, with %d Secrets:\n%s", name, path, secrets, describe(machines))
			}
		}
	}
	if machines, _ := drafts(t, "import", "testdata/hosts.ini", "--group", "edge", "--spare"); len(machines) != 1 || machines[0].Spec.Kubernetes != nil {
		t.Errorf("one group as spares: %+v", machines)
	}
}

func TestOnlyASpareWithTaintsGetsANoteAboutThem(t *testing.T) {
	write := home(t)
	for _, taints := range []string{"", "gpu:NoSchedule"} {
		var out bytes.Buffer
		root := Machina()
		root.SetArgs([]string{"import", write("spares.csv", "address,taints\n10.0.0.1,"+taints+"\n"), "--spare", "--dry-run"})
		root.SetOut(&out)
		root.SetErr(&out)
		if err := root.ExecuteContext(t.Context()); err != nil || strings.Contains(out.String(), "taints are left out") != (taints != "") {
			t.Errorf("with the taints %q: %v\n%s", taints, err, &out)
		}
	}
}

func TestBadInputIsRefusedByItsCause(t *testing.T) {
	write := home(t)
	create := func(args ...string) []string {
		return append([]string{"create", "machine", "m", "--dry-run", "--host", "h"}, args...)
	}
	for _, c := range []struct{ args, want []string }{
		{[]string{"import", write("bad.csv", "name,address,port\na,10.0.0.1,ssh\nb,10.0.0.2,\nB,10.0.0.3,\nc,10.0.0.2,\nd,,\n")}, []string{"nothing was created", "line 2", "line 4", "the name b", "line 5", "the address 10.0.0.2", "line 6"}},
		{[]string{"import", write("accent.csv", "name,address\nbüro,10.0.0.1\n")}, []string{"line 2", `no Machine name can be derived from "büro"`}},
		{[]string{"import", write("huge.ini", "node[0:99999999]\n")}, []string{"10000"}},
		{[]string{"import", write("jinja.ini", "a ansible_host=\"{{ lookup('env','A') }}\"\n")}, []string{"line 1", "template"}},
		{[]string{"import", write("loop.ini", "[a:children]\nb\n[b:children]\na\n[a]\nh\n")}, []string{"a"}},
		{[]string{"import", "testdata/hosts.ini"}, []string{"no cluster is configured"}},
		{[]string{"create", "machine", "Big_Box", "--host", "h"}, []string{"big-box"}},
		{create("--ssh-key", write("id.pub", sshtest.KeyText(sshtest.NewKey().PublicKey()))), []string{"id.pub", "public key"}},
		{create("--ssh-key", "~/missing"), []string{"missing"}},
		{create("--label", "a b=c"), []string{`"a b=c" is not a label`}},
		{create("--password-file", write("password", "secret\n")), []string{"--trust-on-first-use"}},
		{create("--template", write("typo.yaml", "maxPod: 3")), []string{"typo.yaml", "maxPod"}},
		{create("--spare", "--version", "1.34.3"), []string{"spare", "version"}},
		{[]string{"join", "a", "b", "--name", "c"}, []string{"--name is for one host"}},
		{[]string{"controller", "--config", write("config.yaml", "provisioningTimeout: 300")}, []string{"line 1", "300s"}},
	} {
		_, err := machina(t, c.args...)
		for _, want := range c.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v: %v, want %q", c.args, err, want)
			}
		}
	}
}

func TestTheSSHConfigAndKnownHostsAreHonoured(t *testing.T) {
	write := home(t)
	hostKey, jumpKey := sshtest.KeyText(sshtest.NewKey().PublicKey()), sshtest.KeyText(sshtest.NewKey().PublicKey())
	write(".ssh/fleet", string(sshtest.NewKey().PEM))
	write(".ssh/jump", string(sshtest.NewKey().PEM))
	write(".ssh/known_hosts", knownhosts.HashHostname("[10.0.0.7]:2200")+" "+hostKey+"\njump.example.com "+jumpKey+"\n")
	write(".ssh/more", "Host jump\n  HostName jump.example.com\n  User ops\n  IdentityFile ~/.ssh/jump\n")
	write(".ssh/config", "Include more\nHost rack-* !rack-0\n  hostname=10.0.0.7\n  Port 2200\n  ProxyJump outer,jump\n  IdentityFile ~/.ssh/fleet\nHost *\n  User ubuntu\n")

	machines, secrets := drafts(t, "create", "machine", "m", "--host", "rack-7", "--label", "a=b", "--taint", "c:NoSchedule", "--version", "1.34.3", "--node-ip", "eth1")
	if got := describe(machines); got != "m ubuntu@outer ops@jump.example.com ubuntu@10.0.0.7:2200 [a]" || secrets != 2 {
		t.Errorf("%s, with %d Secrets", got, secrets)
	}
	spec := machines[0].Spec
	k := spec.Kubernetes
	if got, want := fmt.Sprint(spec.SSH.HostKeys, spec.SSH.Bastion.HostKeys), fmt.Sprintf("[%s] [%s]", hostKey, jumpKey); got != want {
		t.Errorf("pins %s, want %s", got, want)
	}
	if got := fmt.Sprintln(k.Version, k.NodeLabels, k.RegisterWithTaints, spec.NodeIP); got != "v1.34.3 map[a:b] [c:NoSchedule] eth1\n" {
		t.Error(got)
	}

	machines, _ = drafts(t, "create", "machine", "m", "--host", "rack-7", "--user", "me", "--bastion", "none", "--host-key", jumpKey, "--secret", "mine")
	if ssh := machines[0].Spec.SSH; describe(machines) != "m me@10.0.0.7:2200 []" || ssh.HostKeys[0] != jumpKey || ssh.PrivateKeyRef.Name != "mine" {
		t.Errorf("the flags did not come first: %+v", ssh)
	}
	if machines, _ = drafts(t, "create", "machine", "m", "--host", "rack-7", "--ssh-config", "none"); describe(machines) != "m root@rack-7 []" {
		t.Error(describe(machines))
	}
}

func TestAnEncryptedKeyIsStoredWithThePassphraseFromItsFile(t *testing.T) {
	write := home(t)
	_, private, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("open sesame"))
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"create", "machine", "m", "--host", "h", "--dry-run", "-o", "yaml", "--ssh-key", write("key", string(pem.EncodeToMemory(block))), "--passphrase-file"}
	out, err := machina(t, append(args, write("right", "open sesame\r\n"))...)
	if want := v1alpha3.SecretKeyPassphrase + ": " + base64.StdEncoding.EncodeToString([]byte("open sesame")); err != nil || !strings.Contains(out, want) {
		t.Errorf("%v, want %q in:\n%s", err, want, out)
	}
	if _, err := machina(t, append(args, write("wrong", "guess"))...); err == nil || !strings.Contains(err.Error(), "passphrase") {
		t.Errorf("a wrong passphrase: %v", err)
	}
}

func TestImportGivesEveryHostTheVersionOfItsFlag(t *testing.T) {
	home(t)
	machines, _ := drafts(t, "import", "testdata/hosts.ini", "--version", "1.33.4")
	if len(machines) == 0 || slices.ContainsFunc(machines, func(m v1alpha3.Machine) bool { return m.Spec.Kubernetes.Version != "v1.33.4" }) {
		t.Errorf("got %+v", machines)
	}
}
