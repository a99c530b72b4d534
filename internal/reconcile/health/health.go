// Package health is the only definition of a node that is well.
package health

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
)

// Blip is how long a node may fail to be Ready before it counts as down. A restart of kubelet, of a network plugin or
// of the API server takes less.
const Blip = 2 * time.Minute

// State sums a node up.
type State string

// The states.
const (
	Well        State = "Well"
	Starting    State = "Starting"    // it has yet to get a pod network, or to start its test pod
	Sick        State = "Sick"        // kubelet says that it is not Ready, or no pod starts
	Unreachable State = "Unreachable" // kubelet does not report, or there is no Node
)

// Health is how a node is doing.
type Health struct {
	State State
	// Cause is what the Node says. A node can be Ready and Sick, if no pod starts on it.
	Cause v1alpha3.NodeHealth
	// Since is when it came to be so. It is zero if that is not known.
	Since time.Time
	// DownAt is when it is no longer a blip that the node does not work.
	DownAt time.Time
}

// Of takes nil for a Node that does not exist.
func Of(node *corev1.Node, s *v1alpha3.MachineStatus) Health {
	c := nodes.ReadyCondition(node)
	h := Health{Since: c.LastTransitionTime.Time}
	if s.Applied != nil && s.Applied.Joining == "" && c.Status != corev1.ConditionTrue && node != nil {
		h.DownAt = h.Since.Add(Blip)
	}
	switch {
	case node == nil:
		if h.State, h.Cause = Unreachable, v1alpha3.NodeMissing; s.Applied != nil && s.Applied.NodeMissingSince != nil {
			h.Since = s.Applied.NodeMissingSince.Time
		}
	case c.Status == corev1.ConditionTrue && s.Verification.HasFailed():
		h.State, h.Cause, h.Since = Sick, v1alpha3.NodeReady, s.Verification.Since.Time
	case c.Status == corev1.ConditionTrue && s.Verification.IsPending():
		h.State, h.Cause = Starting, v1alpha3.NodeReady
	case c.Status == corev1.ConditionTrue:
		h.State, h.Cause = Well, v1alpha3.NodeReady
	case c.Status != corev1.ConditionFalse:
		h.State, h.Cause = Unreachable, v1alpha3.NodeUnreachable
	case strings.HasPrefix(c.Message, "container runtime network not ready"): // kubelet lists several causes in brackets
		h.State, h.Cause = Starting, v1alpha3.NodeNoPodNetwork
	default:
		h.State, h.Cause = Sick, v1alpha3.NodeNotReady
	}
	return h
}

// Before is how a node was when its change began.
func Before(d *v1alpha3.Disruption) Health {
	switch {
	case d.NodeWas == v1alpha3.NodeReady && !d.PodsFailedBefore:
		return Health{State: Well, Cause: d.NodeWas}
	case d.NodeWas == v1alpha3.NodeNoPodNetwork:
		return Health{State: Starting, Cause: d.NodeWas}
	case d.NodeWas == v1alpha3.NodeReady, d.NodeWas == v1alpha3.NodeNotReady:
		return Health{State: Sick, Cause: d.NodeWas}
	}
	return Health{State: Unreachable, Cause: d.NodeWas}
}

// Works reports whether the node is Ready, and not known to fail pods.
func (h Health) Works() bool { return h.Cause == v1alpha3.NodeReady && h.State != Sick }

// FailsPods reports whether the node is Ready, and no pod starts on it.
func (h Health) FailsPods() bool { return h.Cause == v1alpha3.NodeReady && h.State == Sick }

// IsBroken reports whether something is wrong that is not about to pass by itself.
func (h Health) IsBroken() bool { return h.State == Sick || h.State == Unreachable }

// IsDown reports whether the node does not work, and that is no blip.
func (h Health) IsDown(now time.Time) bool { return !h.Works() && !now.Before(h.DownAt) }
