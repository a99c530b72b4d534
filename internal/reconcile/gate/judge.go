package gate

import (
	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/health"
)

// Verdict says how a change ended, and whose fault it was.
type Verdict string

// The verdicts.
const (
	NotKnownYet Verdict = "NotKnownYet"
	Good        Verdict = "Good"
	NoWorse     Verdict = "NoWorse" // the node was not well before, and is the same now, which proves nothing
	BadChange   Verdict = "BadChange"
	BadHost     Verdict = "BadHost"
	Outage      Verdict = "Outage"
)

// Evidence is what is known of a change that has been made.
type Evidence struct {
	// After is zero until the kubelet that runs now has reported. AfterUndo is nil unless the change has been undone.
	Before, After health.Health
	AfterUndo     *health.Health
	// Late says that the node has had its time, after the change or after the undoing.
	Late bool
	// HostFailed says that the host showed a fault of its own, such as a full disk.
	HostFailed bool
	// OthersSuffered says that nodes which were not changed went down meanwhile.
	OthersSuffered bool
	// MayOutlastUndo says that the change can do what undoing it does not mend, as a firewall rule does.
	MayOutlastUndo bool
}

// Judge says how a change ended. Undoing it is the experiment, so a change that is found bad may be cleared after that.
func Judge(e Evidence) Verdict {
	found := e.After
	if e.AfterUndo != nil {
		found = *e.AfterUndo
	}
	switch verdict := compare(e.Before, found, e.Late); {
	case e.AfterUndo == nil && verdict != BadChange:
		return verdict
	case e.HostFailed:
		return BadHost
	case !e.Before.Cause.IsWell():
		return Outage
	case verdict == NotKnownYet:
		return NotKnownYet
	case e.AfterUndo != nil && e.OthersSuffered:
		return Outage
	case e.AfterUndo != nil && verdict == BadChange && !e.MayOutlastUndo:
		return BadHost
	}
	return BadChange
}

// compare lets no deadline stand in for the test pod, which has its own.
func compare(before, after health.Health, late bool) Verdict {
	switch {
	case after.State == health.Well:
		return Good
	case after.Works():
		return NotKnownYet
	case after.FailsPods() && before.FailsPods(), after.Cause == v1alpha3.NodeNoPodNetwork && before.Cause != v1alpha3.NodeReady:
		return NoWorse
	case !late && !after.FailsPods():
		return NotKnownYet
	case after.Cause == v1alpha3.NodeNotReady && before.Cause == v1alpha3.NodeNotReady:
		return NoWorse
	}
	return BadChange
}

// Stands reports whether the change is to be kept.
func (v Verdict) Stands() bool { return v == Good || v == NoWorse }

// Fault is the verdict on a change that failed, as status has it.
func (v Verdict) Fault() v1alpha3.Fault {
	return map[Verdict]v1alpha3.Fault{BadHost: v1alpha3.FaultHost, Outage: v1alpha3.FaultOutage}[v]
}
