package reach_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

// asRoot makes a shell take its user for root, so that no test calls this machine's sudo.
const asRoot = "id() { echo 0; }\n"

// realShell runs the product's scripts in a real shell, after a prelude whose functions stand in for programs.
func realShell(t *testing.T, shell, prelude string) sshtest.ExecFunc {
	if _, err := exec.LookPath(shell); err != nil || runtime.GOOS != "linux" {
		t.Skipf("needs Linux and %s", shell)
	}
	return func(_ context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) int {
		cmd := exec.Command(shell, "-c", prelude+"\n"+strings.Trim(strings.TrimPrefix(command, "/bin/sh -c "), "'"))
		cmd.Stdout, cmd.Stderr = stdout, stderr
		in := sure(cmd.StdinPipe())
		go func() {
			defer in.Close()
			_, _ = io.Copy(in, stdin)
		}()
		_ = cmd.Run() // the exit code says it all
		return cmd.ProcessState.ExitCode()
	}
}

// loaderIn runs the loader in the given shell, after the prelude, by way of a sudo that only swaps the shell.
func loaderIn(t *testing.T, shell, prelude string) *sshtest.Server {
	file := filepath.Join(t.TempDir(), "prelude")
	expect.NoError(t, os.WriteFile(file, []byte(prelude), 0o600))
	return server(t, sshtest.Options{Exec: realShell(t, shell, fmt.Sprintf(`
		umask 077; printf 'noise\036'; printf 'more noise' >&2
		id() { echo 1000; }
		sudo() { shift 5; code=$1; shift; %s -c ". '%s'; $code" "$@"; }`, shell, file))})
}

func TestScriptsInARealShell(t *testing.T) {
	t.Parallel()
	random := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	long := strings.Repeat("é'\\ $x\n", 8000)
	cases := []struct {
		name, script, input, output string
		code                        int
	}{
		{name: "an empty script succeeds"},
		{"both streams arrive in order, with no newline added", "printf a; printf b >&2; printf c; exit 3", "", "abc", 3},
		{"the surroundings are fixed", `echo "$(umask) $PWD $LC_ALL $# ${PATH%%:*}"`, "", "0022 / C 0 /usr/local/sbin\n", 0},
		{"set -e works", "set -e; x=1; cd /tmp; false; echo no", "", "", 1},
		{"set -e works with input too", "set -e; false; echo no", "x", "", 1},
		{"nothing is left of earlier scripts or the loader", `echo "$x$script$nonce$PWD"`, "", "/\n", 0},
		{"without input there is none", "cat", "", "", 0},
		{"input and output are exact", "cat", string(random), string(random), 0},
		{"unread input is drained", "exit 255", strings.Repeat("echo leaked\n", 20_000), "", 255},
		{"half-read input is drained", `read -r l; echo "$l"`, "one\ntwo\n", "one\n", 0},
		{"a long script is exact", "cat <<'END'\n" + long + "END", "", long, 0},
		{"a syntax error ends only the script", "exec 2>/dev/null; eval 'if then' || exit 2", "", "", 2},
		{"exec ends only the script", "exec echo gone", "", "gone\n", 0},
	}
	for name, c := range map[string]struct{ shell, prelude string }{
		"sh":                        {"/bin/sh", ""},
		"bash":                      {"bash", ""},
		"with a dd that is minimal": {"/bin/sh", `dd() { case $* in *iflag*) return 1;; esac; command dd "$@"; }`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := mustConnect(t, machineAt(loaderIn(t, c.shell, c.prelude).Addr()))
			for _, c := range cases {
				if output, code := run(t, conn, c.script, c.input); output != c.output || code != c.code {
					t.Errorf("%s: got %d, %.100q; want %d, %.100q", c.name, code, output, c.code, c.output)
				}
			}
		})
	}
}

func rootShell(t *testing.T) *sshtest.Server {
	return server(t, sshtest.Options{Exec: realShell(t, "/bin/sh", asRoot)})
}

func TestABigInputArrivesWhole(t *testing.T) {
	t.Parallel()
	sum := sha256.New()
	var output bytes.Buffer
	_, err := mustConnect(t, machineAt(rootShell(t).Addr())).Run(t.Context(), reach.Command{
		Script: "sha256sum", Input: io.TeeReader(rand.NewChaCha8([32]byte{}), sum), InputSize: 20<<20 + 1, Output: &output,
	})
	expect.NoError(t, err)
	equal(t, "digest", output.String(), fmt.Sprintf("%x  -\n", sum.Sum(nil)))
}

func TestOutputArrivesWhileTheScriptRuns(t *testing.T) {
	t.Parallel()
	answer, give := io.Pipe()
	code, err := mustConnect(t, machineAt(rootShell(t).Addr())).Run(t.Context(), reach.Command{
		Script: "printf '?'; exit $(cat)", Input: answer, InputSize: 1,
		Output: onOutput(func() { _, _ = io.WriteString(give, "5") }),
	})
	expect.NoError(t, err)
	equal(t, "exit code", code, 5)
}

func TestAFailedRunClosesTheConn(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken")
	stuck, _ := io.Pipe()
	t.Cleanup(func() { stuck.Close() })
	failing := writerFunc(func([]byte) (int, error) { return 0, broken })
	for name, c := range map[string]struct {
		cmd  reach.Command
		want error
	}{
		"the input fails":                         {reach.Command{Input: io.MultiReader(strings.NewReader("a"), iotest.ErrReader(broken)), InputSize: 9}, broken},
		"the input is cut":                        {reach.Command{Input: strings.NewReader("a"), InputSize: 9}, io.ErrUnexpectedEOF},
		"the output fails":                        {reach.Command{Script: "echo", Output: failing}, broken},
		"the output fails while the input blocks": {reach.Command{Script: "echo", Input: stuck, InputSize: 9, Output: failing}, broken},
	} {
		t.Run(name, func(t *testing.T) {
			host := rootShell(t)
			conn := mustConnect(t, machineAt(host.Addr()))
			for _, cmd := range []reach.Command{c.cmd, {}} {
				if _, err := conn.Run(t.Context(), cmd); !errors.Is(err, c.want) {
					t.Errorf("got %v, want %v", err, c.want)
				}
			}
			expect.Eventually(t, "the connection is closed", func() bool { return host.Stats().Open == 0 })
		})
	}
}

func TestAShellThatIsKilledIsALostConnection(t *testing.T) {
	t.Parallel()
	_, err := mustConnect(t, machineAt(loaderIn(t, "/bin/sh", "").Addr())).Run(t.Context(), reach.Command{Script: "kill -9 $$"})
	wantFailure(t, err, v1alpha3.ReasonConnectionLost, "root shell")
}

func TestHalfAScriptDoesNotRun(t *testing.T) {
	t.Parallel()
	shell := realShell(t, "/bin/sh", asRoot)
	host := server(t, sshtest.Options{Exec: func(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) int {
		return shell(ctx, command, io.LimitReader(stdin, 10_000), stdout, stderr)
	}})
	mark := filepath.Join(t.TempDir(), "ran")
	_, err := mustConnect(t, machineAt(host.Addr())).Run(t.Context(), reach.Command{
		Script: fmt.Sprintf("touch '%s'\n#%s", mark, strings.Repeat("x", 20_000)),
	})
	wantFailure(t, err, v1alpha3.ReasonConnectionLost)
	if _, err := os.Stat(mark); err == nil {
		t.Error("it ran")
	}
}

// TestBecomingRoot has stand-ins for kinds of sudo that the lab lacks. The real ones are in lab_test.go.
func TestBecomingRoot(t *testing.T) {
	t.Parallel()
	// sudo asks twice, in the given words, and runs the command if the password is right.
	asking := func(refusal, prompt, wrong string) string {
		return fmt.Sprintf(`sudo() {
			[ "$1" != -n ] || { echo '%s' >&2; return 1; }
			for try in 1 2; do
				printf %%s "%s" >&2; IFS= read -r given || return 1
				case $given in 'pa$$ '?'word" \n') shift 5; "$@"; return;; esac
				echo '%s' >&2
			done; return 1
		}`, refusal, prompt, wrong)
	}
	sudoRS := asking("sudo-rs: interactive authentication is required", "[sudo: $3] Password: ", "sudo-rs: Authentication failed")
	foreign := asking("Passwort nötig", "Passwort: ", "Nein")
	for name, c := range map[string]struct{ prelude, secret, want string }{
		"sudo-rs with the password":                   {sudoRS, "password", ""},
		"sudo-rs with a wrong one":                    {sudoRS, "wrong-password", "sudo refused the password"},
		"sudo-rs with none":                           {sudoRS, "", "set sudoPasswordRef"},
		"a prompt of its own with the password":       {foreign, "password", ""},
		"a prompt of its own with a wrong one":        {foreign, "wrong-password", "did not accept the password within"},
		"a sudo that does not want the password then": {`sudo() { [ "$1" != -n ] || return 1; shift 5; "$@"; }`, "password", ""},
		"a sudo that prints what it is given":         {`sudo() { [ "$1" = -n ] || { read -r l; printf '\033no %s' "$3 $l"; }; return 1; }`, "password", "sudo refused (no);"},
		"a sudo that never answers":                   {`sudo() { cat >/dev/null; }`, "", "sudo did not answer within"},
		"doas where sudo refuses":                     {`sudo() { return 1; }; doas() { shift; "$@"; }`, "", ""},
		"neither sudo nor doas":                       {`command() { return 1; }`, "", "neither sudo nor doas"},
		"a forced command":                            {`echo 'Please login as "ubuntu"' >&2; exit 1`, "", `(Please login as "ubuntu")`},
		"a start-up file that reads the input":        {`cat >/dev/null; exit`, "", "start-up files"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prelude := "id() { echo 1000; }; sudo() { return 1; }; doas() { return 1; }\n" + c.prelude
			m := machineAt(server(t, sshtest.Options{Exec: realShell(t, "/bin/sh", prelude)}).Addr())
			if c.secret != "" {
				m.Spec.SSH.SudoPasswordRef, m.Spec.SSH.TrustOnFirstUse = &v1alpha3.SecretRef{Name: c.secret}, true
			}
			var o reach.Options
			if strings.Contains(c.want, "within") || strings.Contains(c.want, "start-up") {
				o.ConnectTimeout = 2 * time.Second
			}
			conn, err := connect(t.Context(), dialer(t, o), m, usualSecrets)
			if c.want != "" {
				wantFailure(t, err, v1alpha3.ReasonPrivilegeDenied, c.want)
				return
			}
			expect.NoError(t, err)
			if output, _ := run(t, conn, "cat; set", ""); !strings.Contains(output, "PATH=") || strings.Contains(output, "pa$$") {
				t.Errorf("the script saw %q", output)
			}
		})
	}
}
