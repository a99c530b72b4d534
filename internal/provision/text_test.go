package provision

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"unbounded-kube.io/machina/api/v1alpha3"
)

var awkwardTexts = []string{"", "plain", `it's "quoted"`, "$(echo no) `echo no` $HOME", "two\nlines\n", `back\slash\`, "'", "%n ${X} é"}

func TestAValueStaysTextInTheShell(t *testing.T) {
	for _, text := range awkwardTexts {
		if out, err := exec.Command("sh", "-c", "printf %s "+quote(text)).Output(); err != nil || string(out) != text {
			t.Errorf("%q came back as %q: %v", text, out, err)
		}
	}
}

func FuzzAMirrorStaysTextInTOML(f *testing.F) {
	for _, text := range awkwardTexts {
		f.Add("https://" + text)
	}
	f.Fuzz(func(t *testing.T, mirror string) {
		if !utf8.ValidString(mirror) {
			return // the API holds only UTF-8
		}
		var hosts struct {
			Host map[string]struct{ Capabilities []string }
		}
		err := toml.Unmarshal([]byte(registryHosts(v1alpha3.MirrorURLs{mirror, mirror})), &hosts)
		if err != nil || len(hosts.Host) != 1 || len(hosts.Host[mirror].Capabilities) != 2 {
			t.Errorf("%q came back as %v: %v", mirror, hosts, err)
		}
	})
}

func TestKubeletIsGivenOnlyTheLabelsThatItMaySet(t *testing.T) {
	labels := registration(Record{Labels: map[string]string{
		"rack": "1", "topology.kubernetes.io/zone": "a", "kubernetes.azure.com/managed": "false",
		"node-role.kubernetes.io/worker": "", "x.k8s.io/y": "z", "notkubernetes.io/a": "b",
	}})[0]
	if want := "NODE_LABELS=\"kubernetes.azure.com/managed=false,notkubernetes.io/a=b,rack=1,topology.kubernetes.io/zone=a\"\n"; labels != want {
		t.Error(labels)
	}
}

func TestSecretsAreRemovedHoweverTheyArePrinted(t *testing.T) {
	var hide redactor
	hide.add("hunter2")
	for _, text := range []string{
		"hunter2", "hun\x00ter\x1b[0m2", "token=abcdef.0123456789hunter", "http://me:hunter3@proxy",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nhunter\n-----END OPENSSH PRIVATE KEY-----", "-----BEGIN EC PRIVATE KEY-----\nhunter",
	} {
		if got := hide.clean(text); strings.Contains(got, "hunter") || !strings.Contains(got, redacted) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// Whatever a host says, and however it is cut up, what is kept of it is bounded and fit to print.
func FuzzReplies(f *testing.F) {
	f.Add([]byte("noise\nmachina:clock=12\nmachina:address=eth0 10.0.0.1/24\nmachina:os=\x1b[31mred\nmachina:free_kib=1\nmachina:unit_down=kubelet dead\nmachina:kubelet_log=cGFuaWM6\n"), uint8(3))
	f.Add([]byte("machina:\nmachina:=\nmachina:free=x\nmachina:program=\nmachina:certificate=!"), uint8(0))
	f.Fuzz(func(t *testing.T, said []byte, piece uint8) {
		whole, cut := &replies{}, &replies{}
		_, wholeErr := whole.Write(said)
		for rest := said; len(rest) > 0 && wholeErr == nil; rest = rest[min(len(rest), int(piece)+1):] {
			if _, err := cut.Write(rest[:min(len(rest), int(piece)+1)]); err != nil {
				t.Fatal(err)
			}
		}
		if wholeErr == nil && (digest(whole.values) != digest(cut.values) || len(cut.other) > maxOtherBytes) {
			t.Fatalf("%q is read differently in pieces", said)
		}
		v := visitOf(t, "{}", string(said))
		v.trouble = v.readTrouble(v.facts.replies)
		h := v.hostFacts()
		shown := h.Hostname + h.OS + h.Kernel + h.Architecture + h.Trouble + strings.Join(h.Addresses, "")
		if err := v.preflight(); err != nil {
			shown += err.Error()
		}
		if len(shown) > 16<<10 || !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q is shown as %q", said, shown)
		}
	})
}
