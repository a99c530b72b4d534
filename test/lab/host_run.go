package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const hostPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Run runs a script as root with "bash -e", not through SSH, with args as $1 and so on. It returns
// what both streams printed, without the final newline. Start daemons with systemd-run.
func (h *Host) Run(ctx context.Context, script string, args ...string) (string, error) {
	h.mu.Lock()
	current := h.boot
	h.mu.Unlock()
	if current == nil {
		return "", h.errOff()
	}
	out, err := output(command(ctx, "nsenter", append(enterHost(current.pid()), bash(script, args)...)...))
	if err != nil {
		err = fmt.Errorf("run a script on %s: %w", h.Name, err)
	}
	return strings.TrimSuffix(out, "\n"), err
}

// WriteFile writes a file and the directories above it. It also works while the host is off.
func (h *Host) WriteFile(ctx context.Context, path, content string, mode fs.FileMode) error {
	const script = `mkdir -p "$(dirname "$1")"; cat >"$1"; chmod "$2" "$1"`
	if err := feed(h.onDisk(ctx, script, path, fmt.Sprintf("%o", mode.Perm())), content); err != nil {
		return fmt.Errorf("write %s on %s: %w", path, h.Name, err)
	}
	return nil
}

// ReadFile returns a file's content, or an error that wraps [fs.ErrNotExist] if there is none. It
// also works while the host is off.
func (h *Host) ReadFile(ctx context.Context, path string) (string, error) {
	const missing = 44
	cmd := h.onDisk(ctx, `[[ -e $1 ]] || exit "$2"; cat "$1"`, path, strconv.Itoa(missing))
	content, err := output(cmd)
	if cmd.ProcessState.ExitCode() == missing {
		err = fs.ErrNotExist
	}
	if err != nil {
		return "", fmt.Errorf("read %s on %s: %w", path, h.Name, err)
	}
	return content, nil
}

// Journal returns the last lines of the host's journal, of all boots, or why it cannot. It also
// works while the host is off.
func (h *Host) Journal(ctx context.Context, lines int) string {
	const script = `journalctl --directory=/var/log/journal --no-pager --no-hostname --output=short-precise --lines="$1"`
	out, err := output(h.onDisk(ctx, script, strconv.Itoa(lines)))
	if err != nil {
		return err.Error()
	}
	return out
}

// Logins are counts of SSH connections. One that never names a user is in neither.
type Logins struct {
	// Accepted connections logged in.
	Accepted int
	// Failed connections ended without that, however many credentials each tried.
	Failed int
}

var (
	acceptedLogin = regexp.MustCompile(`(?m)^Accepted `)
	failedLogin   = regexp.MustCompile(`(?m)^(Connection (closed|reset) by|Disconnected from|Disconnecting) (authenticating|invalid) user `)
)

// Logins counts what sshd has logged in /var/log/sshd.log, over all boots.
func (h *Host) Logins() (Logins, error) {
	log, err := os.ReadFile(filepath.Join(h.Root, "var/log/sshd.log"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Logins{}, err
	}
	return Logins{Accepted: len(acceptedLogin.FindAll(log, -1)), Failed: len(failedLogin.FindAll(log, -1))}, nil
}

// onDisk returns a script's command that sees the host's files whether it is on or off.
func (h *Host) onDisk(ctx context.Context, script string, args ...string) *exec.Cmd {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot == nil {
		return command(ctx, "chroot", append([]string{h.Root, "/usr/bin/env", "-i", hostPath}, bash(script, args)...)...)
	}
	return command(ctx, "nsenter", append(enterHost(h.boot.pid()), bash(script, args)...)...)
}

func (h *Host) errOff() error { return fmt.Errorf("host %s is off", h.Name) }

// enterHost returns the arguments of nsenter that go before a program.
func enterHost(pid string) []string {
	return []string{
		"--target", pid, "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup",
		"/usr/bin/env", "-i", hostPath, "HOME=/root",
	}
}

func bash(script string, args []string) []string {
	return append([]string{"bash", "-ec", script, "bash"}, args...)
}
