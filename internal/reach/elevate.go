package reach

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

// execCommand is all that the login shell has to understand, and sh, zsh, fish and csh agree on it.
const execCommand = `/bin/sh -c 'IFS= read -r l && eval "$l"'`

var (
	//go:embed elevate.sh
	elevateScript string
	//go:embed loader.sh
	loaderScript string

	elevateLine, loaderLine = oneLine(elevateScript), oneLine(loaderScript)

	errElevationTimeout = errors.New("becoming root took too long")
	errPasswordRefused  = errors.New("sudo refused the password")
)

// oneLine returns a command without line feeds that runs the script.
// Comments are left out, since a shell reads a line byte by byte.
func oneLine(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, "\t\n"); !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	quoted := strings.NewReplacer(`\`, `\\`, "\n", `\n`, `'`, `'\''`).Replace(code.String())
	return `eval "$(printf %b '` + quoted + `')"`
}

// elevation is the conversation with elevate.sh.
type elevation struct {
	hop      hop
	nonce    string
	password string

	stage  string           // the last word from the script, or empty before its first
	said   map[string]*tail // what was printed in each stage
	stderr tail             // of the login shell
}

// becomeRoot starts the connection's one session, and leaves loader.sh running in it.
func (c *Conn) becomeRoot(sudoPassword string, timeout time.Duration) error {
	e := &elevation{hop: c.link.hop, nonce: rand.Text(), password: sudoPassword, said: map[string]*tail{"": {}}}
	deadline := time.AfterFunc(timeout, func() { _ = c.link.close(errElevationTimeout) })
	defer deadline.Stop()

	err := c.elevate(e, func() { deadline.Reset(timeout) })
	cause := context.Cause(c.link.ctx)
	switch {
	case errors.Is(cause, errElevationTimeout):
		return e.denied(e.explainTimeout(timeout))
	case cause != nil:
		return cause
	case err == nil:
		return nil
	}
	// The session may have ended only because the connection did, which is not known yet.
	if err := c.link.ping(); err != nil && e.stage != "denied" {
		if lost := c.link.lose("was closed"); !errors.Is(lost, errElevationTimeout) {
			return lost
		}
	}
	return e.denied(e.explain(err))
}

func (c *Conn) elevate(e *elevation, extendDeadline func()) error {
	session, requests, err := c.link.client.OpenChannel("session", nil)
	if err != nil {
		return err
	}
	go ssh.DiscardRequests(requests)
	stderrRead := make(chan struct{})
	go func() {
		defer close(stderrRead)
		// Unread, stderr would use up the window that it shares with stdout.
		_, _ = io.CopyBuffer(&e.stderr, session.Stderr(), make([]byte, 1<<10))
	}()
	if ok, err := session.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{execCommand})); err != nil || !ok {
		return errors.Join(errShellEnded, err)
	}
	c.stdin, c.replies = session, newReplyReader(session)

	// A write fails only when the session has ended, and then its last words are worth more.
	_, _ = fmt.Fprintf(session, "set -- %s %t; %s\n", e.nonce, e.password != "", elevateLine)
	for {
		word, err := c.replies.next(e.nonce, e)
		if errors.Is(err, errShellEnded) && session.Close() == nil {
			<-stderrRead
		}
		if err != nil {
			return err
		}
		if e.said[word] != nil {
			return errShellEnded // each word comes once, so the password is sent once
		}
		switch word {
		case "root":
			_, _ = fmt.Fprintf(session, ": %s; %s\n", e.nonce, loaderLine)
			return nil
		case "need-password":
			extendDeadline()
			_, _ = io.WriteString(session, e.password+"\n")
		case "started", "sudo", "doas", "denied":
		default:
			return errShellEnded
		}
		e.stage, e.said[word] = word, &tail{}
		if word == "denied" {
			return errShellEnded
		}
	}
}

// Write takes what is printed between frames, and fails when sudo asks for the password a second time.
func (e *elevation) Write(p []byte) (int, error) {
	said := e.said[e.stage]
	_, _ = said.Write(p)
	if text := said.String(); e.stage == "need-password" &&
		(strings.Count(text, e.nonce+"-prompt") > 1 || strings.Contains(text, "try again")) {
		return 0, errPasswordRefused
	}
	return len(p), nil
}

func (e *elevation) denied(why string) error {
	return failure.Errorf(v1alpha3.ReasonPrivilegeDenied, "user %s cannot become root on %s: %s", e.hop.user, e.hop, why)
}

func (e *elevation) explainTimeout(timeout time.Duration) string {
	switch e.stage {
	case "", "started":
		return fmt.Sprintf("the login shell did not run a command within %s%s; "+
			"check that its start-up files neither wait for input nor start another shell", timeout, e.quote(e.said[""].String()))
	case "need-password":
		return fmt.Sprintf("sudo did not accept the password within %s; check the Secret that sudoPasswordRef names", timeout)
	default:
		return fmt.Sprintf("%s did not answer within %s; check that the host can resolve its own name, "+
			"or raise sshConnectTimeout", e.stage, timeout)
	}
}

func (e *elevation) explain(err error) string {
	heard := func(stage string) string {
		if said := e.said[stage]; said != nil {
			return said.String()
		}
		return ""
	}
	sudo, doas := cmp.Or(heard("need-password"), heard("sudo")), heard("doas")
	has := func(text string, phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(text), p) })
	}
	_, noSession := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case noSession:
		return "the server opens no session; check MaxSessions in its sshd_config"
	case e.stage == "":
		return "the login runs no commands" + e.quote(heard("")+"\n"+e.stderr.String()) +
			"; use an account that has a shell, no forced command and no expired password"
	case e.said["sudo"] == nil && e.said["doas"] == nil:
		return "it has neither sudo nor doas; install one, or log in as root"
	case has(sudo, "must have a tty"):
		return fmt.Sprintf("sudoers has requiretty; add `Defaults:%s !requiretty` to it", e.hop.user)
	case errors.Is(err, errPasswordRefused) || has(sudo, "incorrect password", "incorrect authentication"):
		return "sudo refused the password; correct the Secret that sudoPasswordRef names"
	case has(doas, "authentication required", "authorization required"):
		return fmt.Sprintf("doas asks for a password, which it takes only from a terminal; "+
			"add `permit nopass %s` to doas.conf, or use sudo", e.hop.user)
	case e.password == "" && has(sudo, "password is required", "authentication is required"):
		return "sudo asks for a password; set sudoPasswordRef, or give the user NOPASSWD in sudoers"
	case e.said["sudo"] == nil:
		return fmt.Sprintf("doas refused%s; add `permit nopass %s` to doas.conf", e.quote(doas), e.hop.user)
	case has(sudo, "not allowed to execute"): // which goes on to quote the whole command
		return "sudoers does not let it run /bin/sh as root; allow it all commands"
	default:
		return "sudo refused" + e.quote(sudo) + "; allow the user all commands in sudoers, or log in as root"
	}
}

// quote returns the end of what the host printed, in brackets, without what is secret or differs each time.
func (e *elevation) quote(text string) string {
	for _, drop := range []string{e.nonce + "-prompt", e.nonce, e.password, e.hop.password} {
		if drop != "" {
			text = strings.ReplaceAll(text, drop, " ")
		}
	}
	words := []rune(printable(text))
	if len(words) == 0 {
		return ""
	}
	return " (" + string(words[max(0, len(words)-200):]) + ")"
}
