package pool

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/goals"
)

// unreachableTries is how often a member that has not joined may be out of reach before it is set aside.
const unreachableTries = 3

// host is a Machine as a pool sees it.
type host struct {
	*v1alpha3.Machine
	domain string
	// matches is false for a member whose labels have changed. It is held as it is.
	matches bool
	ready   bool
	// stale says that it has joined with other settings than the template's.
	stale    bool
	upToDate bool
	// unhealthySince is zero unless it has joined and its node is down, other than for lack of a pod network.
	unhealthySince time.Time
	// cannotJoin and rolledBack hold its message, if that is how it is.
	cannotJoin, rolledBack string
}

// roster sorts the Machines that concern a pool.
type roster struct {
	members, leaving, spares []host
	// setAside have been given up on, with the present template.
	setAside []host
	// unknown counts the Machines that may turn out to be members: their status was lost, and their host is not yet read.
	unknown int
	// newest is when the last of the Machines that have not been probed yet was created.
	newest time.Time
	// matching counts the Machines that could be members.
	matching int
	// problem is what is wrong with the template.
	problem error
}

func newRoster(pool *v1alpha3.MachinePool, machines []v1alpha3.Machine, today goals.Defaults) roster {
	var r roster
	template, selector := goals.TemplateHash(pool), goals.Selector(pool)
	r.problem = goals.CheckTemplate(pool, today)
	for i := range machines {
		m := &machines[i]
		h := host{Machine: m, domain: m.Labels[pool.Spec.SpreadBy], matches: selector(m)}
		aside := m.Status.Membership.SetAside
		isAside := aside != nil && aside.Pool == pool.Name && aside.Template == template && aside.Generation == m.Generation
		if isAside {
			r.setAside = append(r.setAside, h)
		}
		switch {
		case m.Status.Pool == pool.Name && (m.Status.Membership.Leaving || m.DeletionTimestamp != nil):
			r.leaving = append(r.leaving, h)
		case m.Spec.Kubernetes != nil:
			continue
		case m.Status.Pool == pool.Name:
			h.assess(goals.For(m, pool, today))
			r.members = append(r.members, h)
		case !h.matches || m.Status.Pool != "" || m.DeletionTimestamp != nil || m.Status.Applied != nil:
			continue
		case isAside || marked(m):
		case m.Status.Host == nil && m.Status.Failure == nil && !m.Spec.Paused:
			if slices.Contains(m.Finalizers, v1alpha3.Finalizer) {
				r.unknown++
			} else if m.CreationTimestamp.After(r.newest) {
				r.newest = m.CreationTimestamp.Time
			}
		case m.Status.Phase == v1alpha3.PhaseAvailable && m.Status.ObservedGeneration == m.Generation:
			r.spares = append(r.spares, h)
		}
		// A member that is held counts, or another would be released in its place.
		held := m.Status.Pool == pool.Name && !m.Status.Membership.Leaving && !h.mayLeave()
		if (h.matches && !marked(m) || held) && m.DeletionTimestamp == nil {
			r.matching++
		}
	}
	return r
}

func marked(m *v1alpha3.Machine) bool {
	_, ok := m.Annotations[v1alpha3.RemoveAnnotation]
	return ok
}

// assess compares with the template itself, because the member's conditions may be about an earlier one.
func (h *host) assess(declared goals.Declared) {
	s, goal := h.Status, declared.Goal
	if s.Applied == nil {
		if f := s.Failure; f != nil && s.Step == "" && s.Disruption == nil && s.NextAttemptTime != nil && isHostsFault(f.Reason, s.Attempts) ||
			f != nil && f.Reason == v1alpha3.ReasonNodeNameTaken {
			h.cannotJoin = f.Message
		}
		return
	}
	if s.Phase == v1alpha3.PhaseFailed && s.Failure != nil && isHostsFault(s.Failure.Reason, s.Attempts) {
		h.cannotJoin = s.Failure.Message
	}
	node := meta.FindStatusCondition(s.Conditions, v1alpha3.ConditionNodeReady)
	h.ready = s.Phase == v1alpha3.PhaseReady
	if node != nil && node.Status == metav1.ConditionFalse && s.Disruption == nil && node.Reason != string(v1alpha3.ReasonNoPodNetwork) {
		h.unhealthySince = slices.MaxFunc([]time.Time{node.LastTransitionTime.Time, s.Applied.Time.Time}, time.Time.Compare)
	}
	if goal == nil {
		// With a valid template, all that can be wrong is a change that takes a new join.
		h.stale = declared.Fresh != nil
		return
	}
	h.stale = s.Applied.Settings != goal.Settings
	h.upToDate = s.Disruption == nil && s.ObservedSettingsVersion == goal.Version()
	if declared.Source == v1alpha3.SourceAKS {
		h.stale = false // it is updated in place, and says nothing about the template
		return
	}
	if s.RolledBack != nil && s.RolledBack.Settings == goal.Settings {
		h.rolledBack = s.RolledBack.Message
	}
}

// isHostsFault is false for what would fail on any other spare too.
func isHostsFault(reason v1alpha3.Reason, attempts int32) bool {
	switch reason {
	case v1alpha3.ReasonArtifactUnavailable, v1alpha3.ReasonVersionSkew, v1alpha3.ReasonSpecInvalid, v1alpha3.ReasonClusterError:
		return false
	case v1alpha3.ReasonUnreachable, v1alpha3.ReasonConnectionLost:
		return attempts >= unreachableTries
	}
	return true
}

func count(hosts []host, is func(host) bool) int {
	n := 0
	for _, h := range hosts {
		if is(h) {
			n++
		}
	}
	return n
}

func (h host) isReady() bool     { return h.ready }
func (h host) isStale() bool     { return h.stale }
func (h host) isUpToDate() bool  { return h.upToDate }
func (h host) isUnhealthy() bool { return !h.unhealthySince.IsZero() }

// proves reports whether it shows that the template works.
func (h host) proves() bool { return h.ready && !h.stale && h.matches }
