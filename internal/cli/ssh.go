package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"

	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/reach"
)

// exitSSHFailed is ssh's own code for a failure that is not the command's.
const exitSSHFailed = 255

func sshCommand(k *kube) *cobra.Command {
	var tty bool
	cmd := &cobra.Command{
		Use:   "ssh NAME [-- COMMAND...]",
		Short: "Log in to a Machine's host, through its bastions and with its pinned keys",
		Long: `Log in from here as the Machine's user, with its Secrets, which you must be allowed to read.
With a command, that is run instead of a shell, and its exit code becomes this one's.`,
		Example:           "  machina ssh rack1-07\n  machina ssh rack1-07 -- sudo crictl ps",
		Args:              needs("a Machine's name", -1),
		ValidArgsFunction: k.completeMachines,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := logIn(cmd, k, args[0], shellLine(args[1:]), tty || len(args) == 1)
			if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
				return exitError{code: exit.ExitStatus()}
			} else if err != nil {
				return exitError{exitSSHFailed, err}
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&tty, "tty", "t", false, "give the command a terminal")
	return cmd
}

func (k *kube) target(ctx context.Context, name string) (reach.Target, error) {
	c, err := k.client()
	if err != nil {
		return reach.Target{}, err
	}
	m, err := getMachine(ctx, c, name)
	if err != nil {
		return reach.Target{}, err
	}
	return reach.TargetFor(m, cluster.Secrets(ctx, c))
}

func logIn(cmd *cobra.Command, k *kube, name, command string, tty bool) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	target, err := k.target(ctx, name)
	if err != nil {
		return err
	}
	dialer := newDialer(config.DefaultConfig())
	defer dialer.Close()
	conn, err := dialer.Login(ctx, target)
	if err != nil {
		return err
	}
	session, err := conn.NewSession()
	if err != nil {
		return err
	}
	session.Stdin, session.Stdout, session.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if stdin := int(os.Stdin.Fd()); tty && term.IsTerminal(stdin) {
		restore, err := lendTerminal(ctx, session, stdin)
		if err != nil {
			return fmt.Errorf("get a terminal on the host: %w", err)
		}
		defer restore()
	}
	if command != "" {
		return session.Run(command)
	}
	if err := session.Shell(); err != nil {
		return err
	}
	return session.Wait()
}

func lendTerminal(ctx context.Context, session *ssh.Session, fd int) (restore func(), err error) {
	width, height, err := term.GetSize(fd)
	if err != nil {
		return nil, err
	}
	if err := session.RequestPty(cmp.Or(os.Getenv("TERM"), "xterm"), height, width, nil); err != nil {
		return nil, err
	}
	go wait.UntilWithContext(ctx, func(context.Context) {
		if w, h, err := term.GetSize(fd); err == nil && (w != width || h != height) {
			width, height = w, h
			_ = session.WindowChange(h, w) // the session's end is reported elsewhere
		}
	}, 250*time.Millisecond)
	state, err := term.MakeRaw(fd)
	return func() { _ = term.Restore(fd, state) }, err
}
