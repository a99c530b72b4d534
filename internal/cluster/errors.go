package cluster

import (
	"errors"
	"net"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

func clusterError(format string, args ...any) error {
	return failure.Errorf(v1alpha3.ReasonClusterError, format, args...)
}

// requestFailed reports a failed call to the API server.
func requestFailed(doing string, err error) error {
	if apierrors.IsForbidden(err) {
		return clusterError("cannot %s: %w; `machina install` grants the controller what it needs", doing, err)
	}
	return clusterError("cannot %s: %w", doing, steadyCause(err))
}

// steadyCause drops the wrappers that name the local port, which differs on every try.
func steadyCause(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return errors.New("no such host " + dns.Name)
		}
		return errors.New("no answer from DNS for " + dns.Name)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
