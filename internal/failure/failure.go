// Package failure gives an error the reason under which a Machine reports it.
package failure

import (
	"errors"
	"fmt"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// Error is an error whose text names the cause and the remedy, and stays the same while nothing changes.
type Error struct {
	Reason v1alpha3.Reason
	err    error
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Errorf is fmt.Errorf with a reason.
func Errorf(reason v1alpha3.Reason, format string, args ...any) error {
	return &Error{Reason: reason, err: fmt.Errorf(format, args...)}
}

// ReasonOf returns the outermost reason in err's chain, or the fallback.
func ReasonOf(err error, fallback v1alpha3.Reason) v1alpha3.Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return fallback
}
