package fleet

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/screen"
)

// board shows a line per Machine. On a terminal with room it redraws them in place; elsewhere it prints each change.
type board struct {
	out       io.Writer
	began     time.Time
	width     int
	live      bool
	nameWidth int
	lines     []string
	drawn     bool
}

func newBoard(out io.Writer, machines []*v1alpha3.Machine) *board {
	width, height := screen.Size(out)
	b := &board{out: out, began: time.Now(), width: width, live: len(machines) < height, lines: make([]string, len(machines))}
	for _, m := range machines {
		b.nameWidth = max(b.nameWidth, len(m.Name))
	}
	return b
}

func (b *board) update(i int, m *v1alpha3.Machine, done bool) {
	s := m.Status
	detail := s.Message
	switch {
	case done && s.Phase == v1alpha3.PhaseReady:
		detail = fmt.Sprintf("%s, after %.1fs; %s", s.KubernetesVersion, time.Since(b.began).Seconds(), verdict(s))
	case s.Phase == v1alpha3.PhaseReady && s.Verification.IsPending():
		detail = "starting a test pod on the node"
	case s.Transfer != nil && s.Transfer.TotalBytes > 0:
		detail += fmt.Sprintf(" %s %d/%d MiB", screen.ProgressBar(s.Transfer.SentBytes, s.Transfer.TotalBytes), s.Transfer.SentBytes>>20, s.Transfer.TotalBytes>>20)
	case s.Failure != nil && s.Step == "":
		detail = string(s.Failure.Reason)
	}
	line := strings.TrimSpace(fmt.Sprintf("%-*s  %-12s  %s", b.nameWidth, m.Name, cmp.Or(s.Phase, v1alpha3.PhasePending), screen.OneLine(detail, 0)))
	if line != b.lines[i] && !b.live {
		fmt.Fprintln(b.out, line)
	}
	b.lines[i] = line
}

// verdict is for a Machine that is Ready, whose message then holds only what is worth a warning.
func verdict(s v1alpha3.MachineStatus) string {
	word := "not verified"
	if v := s.Verification; v != nil && v.Result == v1alpha3.VerificationPassed {
		word = "verified"
	}
	return strings.TrimSuffix(word+": "+s.Message, ": ")
}

func (b *board) draw() {
	if !b.live {
		return
	}
	var text strings.Builder
	if b.drawn {
		fmt.Fprintf(&text, "\x1b[%dA", len(b.lines))
	}
	for _, line := range b.lines {
		text.WriteString("\x1b[2K" + screen.OneLine(line, b.width-1) + "\n")
	}
	fmt.Fprint(b.out, text.String())
	b.drawn = true
}
