package fleet_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unbounded-kube.io/machina/internal/cli"
	"unbounded-kube.io/machina/test/expect"
)

// terminalWith is one at which someone has typed a line.
func terminalWith(t *testing.T, line string) *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	expect.NoError(t, err)
	expect.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	expect.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	expect.NoError(t, err)
	t.Cleanup(func() { keyboard.Close(); terminal.Close() })
	_, err = fmt.Fprintln(keyboard, line)
	expect.NoError(t, err)
	return terminal
}

func TestARepaveAsksFirstAtATerminal(t *testing.T) {
	startController(t, "")
	_, machines := add(t, "asked", 1, withClosedWindow)
	awaitSettled(t, machines...)
	for _, c := range []struct {
		answer string
		want   int64
	}{{"", 0}, {"y", 1}} {
		var out strings.Builder
		root := cli.Machina()
		root.SetArgs([]string{"repave", "asked-0", "--kubeconfig", file(t, f.Env.KubeConfig)})
		root.SetIn(terminalWith(t, c.answer))
		root.SetOut(&out)
		root.SetErr(&out)
		err := root.ExecuteContext(t.Context())
		awaitSettled(t, machines...)
		if got := machines[0].Spec.Operations.RepaveCounter; got != c.want || (err == nil) != (c.want > 0) || !strings.Contains(out.String(), "[y/N]") {
			t.Errorf("after %q the counter is %d: %v\n%s", c.answer, got, err, out.String())
		}
	}
}
