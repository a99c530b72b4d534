// Package redact makes what a host printed fit to show: without secrets, and without terminal codes.
package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"unbounded-kube.io/machina/internal/excerpt"
)

const (
	redacted = "[redacted]"
	// shortestSecret keeps a one-letter password from being given away by the holes that it leaves.
	shortestSecret = 4
)

var (
	terminalCodes = regexp.MustCompile(`\x1b(\[[0-9;?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\))`)
	// A token that an earlier controller minted is not known to this one, but has a known shape.
	secretShapes = regexp.MustCompile(`[a-z0-9]{6}\.[a-z0-9]{16}\b|(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`)
	urlPasswords = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]*@`)
)

// Redactor knows the secrets of one login. Its zero value knows none.
type Redactor struct{ secrets []string }

// Add notes secrets.
func (r *Redactor) Add(secrets ...string) {
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			r.secrets = append(r.secrets, secret)
		}
	}
}

// AddPasswordOf notes the password in a URL.
func (r *Redactor) AddPasswordOf(address string) {
	if u, err := url.Parse(address); err == nil {
		password, _ := u.User.Password()
		r.Add(password)
	}
}

// Spare gives up on the secrets that are part of names which anyone can see, such as a password that is the
// user's name. The holes that they left would tell what they are.
func (r *Redactor) Spare(names ...string) {
	r.secrets = slices.DeleteFunc(r.secrets, func(secret string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, secret) })
	})
}

// Clean is for output, which could hold anything.
func (r *Redactor) Clean(text string) string {
	text = Printable(text)
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return text
}

// Printable removes what has the shape of a secret. It is all that is done to text that a reader could predict.
// Control characters go first, so that none can hide a secret by splitting it.
func Printable(text string) string {
	text = strings.Map(func(c rune) rune {
		if c == '\n' || c == '\t' || unicode.IsGraphic(c) {
			return c
		}
		return -1
	}, terminalCodes.ReplaceAllString(text, ""))
	text = secretShapes.ReplaceAllString(text, redacted)
	return urlPasswords.ReplaceAllString(text, "${1}"+redacted+"@")
}

// Word is for a short fact that goes into status, such as a name or a path.
func Word(text string) string { return excerpt.Head(Printable(text), 128) }

// DropCutLine is for the end of a log. Its first line is cut, and could hold the end of a secret.
func DropCutLine(log string) string {
	return "…" + log[min(strings.IndexByte(log+"\n", '\n'), 256):]
}
