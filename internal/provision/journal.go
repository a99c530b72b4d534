package provision

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"unbounded-kube.io/machina/internal/provision/redact"
	"unbounded-kube.io/machina/internal/provision/reply"
	"unbounded-kube.io/machina/internal/reach"
)

// Journal prints the last lines of a systemd unit's journal, without tokens, keys or terminal codes.
func Journal(ctx context.Context, conn *reach.Conn, unit string, lines int, follow bool, out io.Writer) error {
	args := []string{"--no-pager", "--unit=" + unit, fmt.Sprint("--lines=", lines)}
	if follow {
		args = append(args, "--follow")
	}
	from, to := io.Pipe()
	go func() {
		code, err := conn.Run(ctx, reach.Command{Script: new(script).call("journalctl", args...).String(), Output: to})
		if err == nil && code != 0 {
			err = fmt.Errorf("journalctl exited with %d", code)
		}
		to.CloseWithError(err)
	}()
	defer from.Close()
	scanner := bufio.NewScanner(from)
	scanner.Buffer(nil, reply.MaxBytes)
	for scanner.Scan() {
		fmt.Fprintln(out, redact.Printable(scanner.Text()))
	}
	return scanner.Err()
}
