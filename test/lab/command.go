package lab

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// command returns a command whose children end with it when ctx does. It has a session of its
// own, so Ctrl-C reaches it only through ctx.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = ownSession()
	cmd.Cancel = func() error { return signalGroup(cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// output returns what cmd prints on both streams. An error ends with the last lines of that.
func output(cmd *exec.Cmd) (string, error) {
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := RunAwake(cmd); err != nil {
		return out.String(), fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, lastLines(out.String()))
	}
	return out.String(), nil
}

// RunAwake runs cmd and resumes it whenever it is stopped. A host that shuts down stops all its
// processes for a moment. nsenter then stops with its child, but stands outside the host and is
// not resumed. It never collects the child, and the host's init cannot end until it has.
func RunAwake(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case err := <-ended:
			return err
		case <-ticks:
			_ = cmd.Process.Signal(syscall.SIGCONT) // it may have ended
		}
	}
}

func run(ctx context.Context, name string, args ...string) error {
	_, err := output(command(ctx, name, args...))
	return err
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// feed runs cmd with input on its stdin.
func feed(cmd *exec.Cmd, input string) error {
	cmd.Stdin = strings.NewReader(input)
	_, err := output(cmd)
	return err
}
