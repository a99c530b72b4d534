package reach

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

// authenticator offers the key once and the password once, whichever way the server asks for it:
// every failure counts towards MaxAuthTries, a locked account and fail2ban.
type authenticator struct {
	link *link

	allowed                        []string // the methods that the server named last
	keySent, passwordSent, prompts bool
	partial                        bool // a credential was right, but not enough
}

func (a *authenticator) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if a.link.broken.Load() {
		return nil, errHungUp // the library takes a lost connection for a refusal
	}
	h := a.link.hop
	a.allowed = state.AllowedMethods
	a.partial = a.partial || len(state.PartialSuccessMethods) > 0
	passwordLeft := h.password != "" && !a.passwordSent && !a.prompts
	switch {
	case len(h.signers) > 0 && !a.keySent && slices.Contains(a.allowed, "publickey"):
		a.keySent = true
		return ssh.PublicKeys(h.signers...), nil
	case passwordLeft && slices.Contains(a.allowed, "password"):
		a.passwordSent = true
		return ssh.Password(h.password), nil
	case passwordLeft && slices.Contains(a.allowed, "keyboard-interactive"):
		a.prompts = true
		return ssh.KeyboardInteractive(a.answer), nil
	}
	return nil, a.refusal()
}

// answer gives the password to the first hidden prompt. Any other asks for a new password or a one-time code.
func (a *authenticator) answer(_, _ string, questions []string, echo []bool) ([]string, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	if len(questions) > 1 || echo[0] || a.passwordSent {
		a.partial = true
		return nil, errors.New("the server asks for more than a password")
	}
	a.passwordSent = true
	return []string{a.link.hop.password}, nil
}

// refusal names no Secret, since Machines with equal credentials share a bastion's error.
func (a *authenticator) refusal() error {
	h := a.link.hop
	var sent []string
	if a.keySent {
		sent = append(sent, describeKey(h.signers[0].PublicKey()))
	}
	if a.passwordSent {
		sent = append(sent, "the password")
	}
	allowed := printable(strings.Join(a.allowed, ", "))
	var problem string
	switch {
	case a.partial:
		problem = fmt.Sprintf("asks user %s for more than the credentials given (next: %.100s); "+
			"a one-time code or a change of password cannot be given, so use an account that needs neither", h.user, allowed)
	case len(sent) == 0:
		problem = fmt.Sprintf("does not take the kind of credential given for user %s (it takes: %.100s); "+
			"set privateKeyRef or passwordRef to match", h.user, allowed)
	default:
		problem = fmt.Sprintf("refused %s for user %s; check the username and the Secret, and that sshd lets this user in",
			strings.Join(sent, " and "), h.user)
	}
	return failure.Errorf(v1alpha3.ReasonAuthenticationFailed, "%s %s", h, problem)
}

func describeKey(key ssh.PublicKey) string {
	text := "key " + ssh.FingerprintSHA256(plainKey(key))
	cert, ok := key.(*ssh.Certificate)
	switch {
	case !ok:
		return text
	case cert.ValidBefore <= uint64(time.Now().Unix()):
		return text + " with its expired certificate"
	default:
		return text + " with its certificate"
	}
}
