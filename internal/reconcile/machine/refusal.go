package machine

import (
	"cmp"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
)

// nodeRefusals are the messages with which the API server has refused changes to the Node in this pass.
type nodeRefusals struct{ labels, cordon, deletion string }

// nodeRefusal is an error with one of them set.
type nodeRefusal nodeRefusals

func (r *nodeRefusal) Error() string { return nodeRefusals(*r).notice().Message }

// add reports whether the refusal is news.
func (r *nodeRefusals) add(more *nodeRefusal) bool {
	old := *r
	*r = nodeRefusals{cmp.Or(r.labels, more.labels), cmp.Or(r.cordon, more.cordon), cmp.Or(r.deletion, more.deletion)}
	return *r != old
}

func (r nodeRefusals) notice() notice {
	if message := cmp.Or(r.deletion, r.cordon, r.labels); message != "" {
		return notice{Reason: v1alpha3.ReasonNodeChangeRefused, Message: message}
	}
	return notice{}
}

// refusalText is empty for an error that says nothing about the change itself, and may be gone in a moment.
func refusalText(change, node string, err error) string {
	var status apierrors.APIStatus
	mayPass := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsUnauthorized(err)
	if mayPass || !errors.As(err, &status) {
		return ""
	}
	return fmt.Sprintf("the API server refuses to let machina %s Node %s; allow that in the policy or webhook: %s", change, node, excerpt.Head(err.Error(), 600))
}
