// Package expect has the checks that the tests of all packages share. A check that fails ends the test.
package expect

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

// NoError checks that err is nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error checks that there is an error, and that its text has all the parts.
func Error(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// Failure is [Error] for an error that has a reason.
func Failure(t testing.TB, err error, reason v1alpha3.Reason, parts ...string) {
	t.Helper()
	if got := failure.ReasonOf(err, ""); got != reason {
		t.Fatalf("got reason %q (%v), want %s", got, err, reason)
	}
	Error(t, err, parts...)
}

// Contains checks that the text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("missing %q in:\n%s", part, text)
		}
	}
}

// Lacks checks that the text has none of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("unwanted %q in:\n%s", part, text)
		}
	}
}

// Eventually waits up to a minute until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

// That returns an error with the message unless ok is true. It is for checks that are repeated until they pass.
func That(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
