package sshtest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// ScriptFunc stands in for a root shell that runs one script, and returns its exit code.
// A write to output fails once the client has gone.
type ScriptFunc func(script string, input io.Reader, output io.Writer) (exitCode int)

// Shell speaks the host's side of internal/reach's shell protocol, as a user who is root, and runs no process.
func Shell(run ScriptFunc) ExecFunc {
	return ShellContext(func(_ context.Context, script string, input io.Reader, output io.Writer) int {
		return run(script, input, output)
	})
}

// ShellContext is Shell for scripts that wait: their context ends with the connection.
func ShellContext(run func(ctx context.Context, script string, input io.Reader, output io.Writer) (exitCode int)) ExecFunc {
	return func(ctx context.Context, _ string, stdin io.Reader, stdout, _ io.Writer) int {
		in := bufio.NewReader(stdin)
		var nonce string
		say := func(word string) { fmt.Fprintf(stdout, "\x1e%s%s\n", nonce, word) }
		scanLine := func(format string, values ...any) bool {
			line, err := in.ReadString('\n')
			if err == nil {
				_, err = fmt.Sscanf(line, format, values...)
			}
			return err == nil
		}

		if !scanLine("set -- %s", &nonce) {
			return 2
		}
		say("root")
		if !scanLine(": " + nonce + ";") {
			return 2
		}
		var scriptSize, inputSize int64
		for scanLine("%s %d %d", &nonce, &scriptSize, &inputSize) {
			var text strings.Builder
			_, _ = io.CopyN(&text, in, scriptSize) // if it is cut short, the nonce is missing
			script, whole := strings.CutSuffix(text.String(), nonce)
			if !whole {
				break
			}
			say("begin")
			input := io.LimitReader(in, inputSize)
			code := run(ctx, script, input, stdout)
			_, _ = io.Copy(io.Discard, input)
			say(fmt.Sprint(code))
		}
		return 0
	}
}
