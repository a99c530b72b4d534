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

// Notice is a reason and a message, for a condition or an Event.
type Notice struct {
	Reason  v1alpha3.Reason
	Message string
}

// Noticef is fmt.Sprintf with a reason.
func Noticef(reason v1alpha3.Reason, format string, args ...any) Notice {
	return Notice{reason, fmt.Sprintf(format, args...)}
}

// NoticeOf describes an error. It is zero for nil.
func NoticeOf(err error) Notice {
	if err == nil {
		return Notice{}
	}
	return Notice{ReasonOf(err, v1alpha3.ReasonStepFailed), err.Error()}
}

// IsOutOfReach reports whether a failure was on the way to the host.
func IsOutOfReach(reason v1alpha3.Reason) bool {
	return reason == v1alpha3.ReasonUnreachable || reason == v1alpha3.ReasonConnectionLost
}
