package provision

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision/reply"
)

var awkwardTexts = []string{"", "plain", `it's "quoted"`, "$(echo no) `echo no` $HOME", "two\nlines\n", `back\slash\`, "'", "%n ${X} é"}

func TestAValueStaysTextInTheShell(t *testing.T) {
	for _, text := range awkwardTexts {
		if out, err := exec.Command("sh", "-c", "printf %s "+quote(text)).Output(); err != nil || string(out) != text {
			t.Errorf("%q came back as %q: %v", text, out, err)
		}
	}
}

// Whatever a host says, what is kept of it is bounded and fit to print.
func FuzzReplies(f *testing.F) {
	f.Add([]byte("noise\nmachina:clock=12\nmachina:address=eth0 10.0.0.1/24\nmachina:os=\x1b[31mred\nmachina:free_kib=1\nmachina:unit_down=kubelet dead\nmachina:kubelet_log=cGFuaWM6\n"))
	f.Add([]byte("machina:\nmachina:=\nmachina:free=x\nmachina:program=\nmachina:certificate=!"))
	f.Fuzz(func(t *testing.T, said []byte) {
		v := sessionOf(t, string(said))
		v.trouble = v.readTrouble(v.facts.Replies)
		h := v.hostFacts()
		shown := h.Hostname + h.OS + h.Kernel + h.Architecture + h.Trouble + strings.Join(h.Addresses, "")
		if err := v.preflight().Check(); err != nil {
			shown += err.Error()
		}
		if len(shown) > 16<<10 || !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q is shown as %q", said, shown)
		}
	})
}

func TestTheShellsOwnErrorsAreNotTakenForReplies(t *testing.T) {
	const said = "machina: 12: cannot create /opt/machina/a=b: Read-only file system"
	out := &reply.Replies{}
	_, _ = out.Write([]byte("machina:cgroup_v2=a=b\n" + said + "\n")) // it is short
	if err := stepFailed("deliver", "2", out, out.Other()); !strings.HasPrefix(err.Error(), said) || out.Last("cgroup_v2") != "a=b" {
		t.Errorf("%v, and the reply %q", err, out.Last("cgroup_v2"))
	}
}

func TestAFailedStepsMessageStartsWithTheCause(t *testing.T) {
	for output, want := range map[string]string{
		"":                             "step hook drivers failed with exit code 7, and printed nothing",
		"no such card\n":               "no such card (step hook drivers failed with exit code 7)",
		"probing\n\n no such card\n\n": "no such card (step hook drivers failed with exit code 7)\nEarlier output:\nprobing",
	} {
		if err := stepFailed("hook drivers", "7", &reply.Replies{}, output); err.Error() != want {
			t.Errorf("after the output %q, the message is %q, want %q", output, err, want)
		}
	}
}

func TestNoHoleInAKnownNameGivesAPasswordAway(t *testing.T) {
	v := sessionOf(t, "machina:hostname=ubuntu-01")
	v.hide.Add("ubuntu", "kubelet", "hunter2")
	v.hide.Spare("ubuntu@192.0.2.7:22")
	if got := v.hostFacts().Hostname; got != "ubuntu-01" {
		t.Errorf("the hostname is %s", got)
	}
	if got := v.hide.Clean("/home/ubuntu has hunter2"); got != "/home/ubuntu has [redacted]" {
		t.Errorf("output is shown as %s", got)
	}
	if err := shownError(v1alpha3.ReasonStepFailed, errors.New("step kubelet failed")); err.Error() != "step kubelet failed" {
		t.Errorf("machina's own words are shown as %v", err)
	}
}

func TestAWrongClockComesFirstAmongTheCausesOfANodeThatIsNotReady(t *testing.T) {
	v := sessionOf(t, "machina:free_kib=9000000\nmachina:unit_down=kubelet dead\n")
	v.facts.CertificateLost = false
	for ahead, want := range map[time.Duration]string{0: "kubelet is not running", -24 * time.Hour: "the clock is about 1440 min behind"} {
		v.facts.ClockAhead = ahead
		if got := v.readTrouble(v.facts.Replies); !strings.HasPrefix(got, want) {
			t.Errorf("with the clock %s ahead, the cause is %q", ahead, got)
		}
	}
}
