package redact

import (
	"strings"
	"testing"
)

func TestSecretsAreRemovedHoweverTheyArePrinted(t *testing.T) {
	var hide Redactor
	hide.Add("hunter2")
	for _, text := range []string{
		"hunter2", "hun\x00ter\x1b[0m2", "token=abcdef.0123456789hunter", "http://me:hunter3@proxy",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nhunter\n-----END OPENSSH PRIVATE KEY-----", "-----BEGIN EC PRIVATE KEY-----\nhunter",
	} {
		if got := hide.Clean(text); strings.Contains(got, "hunter") || !strings.Contains(got, redacted) {
			t.Errorf("%q became %q", text, got)
		}
	}
}
