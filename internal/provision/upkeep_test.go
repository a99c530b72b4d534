package provision

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyAnInhibitorThatBlocksShutdownIsWaitedFor(t *testing.T) {
	const kubelet = `"shutdown" "kubelet" "Kubelet needs time to handle node shutdown" "delay" 0 812 `
	for list, want := range map[string]string{
		``:                       "",
		`a(ssssuu) 0`:            "",
		`a(ssssuu) 1 ` + kubelet: "",
		`a(ssssuu) 1 "sleep:idle" "player" "shutdown" "block" 1000 77`:                       "",
		`a(ssssuu) 2 ` + kubelet + `"sleep:shutdown" "backup" "say \"block\" 0" "block" 0 9`: `backup, which inhibits shutdown (say \"block\" 0)`,
		`a(ssssuu) 1 "shutdown" "APT" "installing" "block-weak" 0 9`:                         "APT",
	} {
		if err := checkInhibitors(list); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", list, err, want)
		}
	}
}

func TestACommandsWordsStayWords(t *testing.T) {
	words := []string{"", "a b", "$HOME", "`id`", "it's", "*", "x=1", "~", "a\nb", ";", "#"}
	out, err := exec.Command("sh", "-c", QuoteWords(append([]string{"printf", "%s|"}, words...))).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}
