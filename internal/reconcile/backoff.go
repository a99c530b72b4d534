package reconcile

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
)

const (
	longestBackoff = 10 * time.Minute
	// refusedLoginBackoff stays clear of fail2ban, which bans after five failures in ten minutes.
	refusedLoginBackoff = 3 * time.Minute
)

// fail records a failed attempt, and when the next is due.
func (d *decision) fail(v verdict, inputs string) {
	s := d.status
	if s.Failure == nil || s.Failure.Reason != v.reason || s.Failure.Message != v.message {
		d.warn(v.reason, v.message)
	}
	if s.Failure == nil || outOfReach(s.Failure.Reason) != outOfReach(v.reason) {
		s.Attempts = 0
	}
	s.Attempts++
	s.Failure = &v1alpha3.Failure{Reason: v.reason, Message: v.message, Inputs: inputs}
	s.NextAttemptTime = new(metav1.NewMicroTime(d.now.Add(d.backoff(v.reason)).Truncate(time.Microsecond)))
	d.failed = v.reason
}

// block records a failure that only a change to the cluster's objects can mend, so no attempt is planned.
func (d *decision) block(v verdict) {
	if d.before.Failure == nil || d.before.Failure.Message != v.message {
		d.warn(v.reason, v.message)
		d.failed = v.reason
	}
	d.status.Failure, d.status.NextAttemptTime = &v1alpha3.Failure{Reason: v.reason, Message: v.message}, nil
}

func (d *decision) succeed() {
	d.status.Failure, d.status.NextAttemptTime, d.status.Attempts = nil, nil, 0
}

func (d *decision) backoff(reason v1alpha3.Reason) time.Duration {
	requeue, s := d.config.Requeue, d.status
	doubling := func(first, most time.Duration) time.Duration {
		return min(first<<min(s.Attempts-1, 16), max(first, most))
	}
	interrupted := s.Disruption != nil || leaving(d.machine) || d.holdsHost() && s.Applied == nil
	switch {
	case reason == v1alpha3.ReasonAuthenticationFailed:
		return doubling(max(refusedLoginBackoff, requeue.Failed), longestBackoff)
	case reason == v1alpha3.ReasonClusterError:
		return doubling(min(2*time.Second, requeue.Failed), requeue.Failed)
	case !outOfReach(reason):
		return doubling(requeue.Failed, longestBackoff)
	case interrupted || reason == v1alpha3.ReasonConnectionLost:
		return doubling(min(time.Second, requeue.Pending), requeue.Pending)
	case s.Applied != nil && isReady(d.node) && s.SettingsVersion == s.ObservedSettingsVersion && s.Applied.Operations == d.machine.Spec.Operations:
		return requeue.Ready // nothing is waiting for this host
	}
	return requeue.Pending
}

func outOfReach(reason v1alpha3.Reason) bool {
	return reason == v1alpha3.ReasonUnreachable || reason == v1alpha3.ReasonConnectionLost
}
