package disruption

import (
	"cmp"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
)

// kind is what one sort of change adds to the stages.
type kind interface {
	traits() traits
	// wanted reports whether the change should be made. If it is asked for and may not be, blockedBy says why.
	wanted(e *engine) (wanted bool, blockedBy Notice)
	// target is the goal that the node ends up with, if that is not the one it has.
	target(e *engine) *goal.Goal
	// prepare finds whatever would make apply fail, or keep the node from coming back.
	prepare(e *engine) provision.Operation
	apply(e *engine) provision.Operation
	// applied takes the report of an apply that succeeded. It returns false if the host turned out not to need it.
	applied(e *engine, r provision.Report) bool
	// verify says whether the node is back. late says that the stage's time is up.
	verify(e *engine, late bool) outcome
}

// traits are the same for every disruption of a kind.
type traits struct {
	name v1alpha3.DisruptionKind
	// change is what the host's record shows while the kind is at work on it, if anything.
	change v1alpha3.HostChange
	drains bool
	// wipes says that nothing on the node survives, so that pods are evicted even if it is unreachable.
	wipes bool
	// rescues says that the kind is for nodes that are down, and need not wait for another kind's back-off.
	rescues bool
	// applying, verifying and done are for people.
	applying, verifying, done string
}

// outcome is what verify finds.
type outcome int

const (
	pending outcome = iota
	verified
	// unverified ends the disruption. From there it is a node that is down, which counts against the budget all the same.
	unverified
	// undo rolls the change back.
	undo
)

// kinds are in the order of their urgency.
func (e *engine) kinds() []kind {
	switch applied := e.status.Applied; {
	case e.Machine.Spec.OutOfService != nil && !e.OnlyJoins:
		return []kind{remove{}, stopService{}}
	case applied.IsForeign(), applied.IsBeingAdopted() && e.OnlyJoins:
		return []kind{adopt{}}
	case applied.IsBeingAdopted():
		return []kind{remove{}, adopt{}}
	case e.OnlyJoins:
		return []kind{rejoin{}}
	case e.Move != nil:
		return []kind{remove{}, repave{}, rejoin{}, move{}, startService{}, remedy{v1alpha3.RemedyRestart}, remedy{v1alpha3.RemedyReboot}, operate{}, reboot{}}
	}
	first := []kind{remove{}, repave{}, rejoin{}, startService{}, remedy{v1alpha3.RemedyRestart}, remedy{v1alpha3.RemedyReboot}, operate{}}
	if e.status.Applied != nil && !e.isRebootAskedFor() {
		return append(first, update{drains: e.updateDrains()}, reboot{}) // one that is only due may be inhibited for long
	}
	return append(first, reboot{}, update{drains: e.updateDrains()})
}

// current is the kind of the disruption in status. One that only a newer release knows is taken for an update.
func (e *engine) current() kind {
	for _, k := range []kind{
		remove{}, repave{}, rejoin{}, remedy{v1alpha3.RemedyRestart}, remedy{v1alpha3.RemedyReboot}, reboot{},
		adopt{}, move{}, update{drains: false}, operate{}, stopService{}, startService{},
	} {
		if k.traits().name == e.status.Disruption.Kind {
			return k
		}
	}
	return update{drains: true}
}

// family names the kinds of update alike: whether one drains, only its preparation tells.
func family(name v1alpha3.DisruptionKind) v1alpha3.DisruptionKind {
	if name == v1alpha3.DisruptionRestart || name == v1alpha3.DisruptionAdopt || name == v1alpha3.DisruptionMove {
		return v1alpha3.DisruptionUpgrade
	}
	return name
}

func isSame(a, b kind) bool { return family(a.traits().name) == family(b.traits().name) }

// unfinished is the change that the host is in the middle of.
func (e *engine) unfinished() v1alpha3.HostChange {
	if e.status.Applied == nil {
		return ""
	}
	return e.status.Applied.Unfinished
}

// hasBegun reports whether the host's record shows the kind's change, or the host may have started an operation's script.
func (e *engine) hasBegun(k kind) bool {
	if k == (operate{}) {
		run := e.currentRun()
		return run != nil && run.State == v1alpha3.RunRunning
	}
	return k.traits().change != "" && k.traits().change == e.unfinished()
}

// limit is how long a stage of the current disruption may take. An operation that is running has a deadline of its own.
func (e *engine) limit() time.Duration {
	switch d := e.status.Disruption; {
	case d.Stage == v1alpha3.StageDraining && e.spec().Drain.Timeout != nil:
		return e.spec().Drain.Timeout.Duration
	case d.Stage == v1alpha3.StageDraining:
		return e.Config.DrainTimeout
	case d.Stage == v1alpha3.StageVerifying && d.Kind == v1alpha3.DisruptionRepave:
		return e.Config.ProvisioningTimeout + e.Config.JoinTimeout
	case d.Stage == v1alpha3.StageVerifying || d.Stage == v1alpha3.StageRecovering:
		return e.Config.JoinTimeout
	case d.Stage == v1alpha3.StageApplying && d.Kind == v1alpha3.DisruptionOperation && e.hasBegun(operate{}):
		return e.Config.ProvisioningTimeout + e.currentRun().Timeout()
	case d.Stage == v1alpha3.StageApplying && e.Host.Known && !e.hasBegun(e.current()):
		return min(e.Config.ProvisioningTimeout, untouchedLimit)
	}
	return e.Config.ProvisioningTimeout
}

// untouchedLimit is how long a drained node stays cordoned for a host that is out of reach, and has not been changed.
const untouchedLimit = time.Minute

// spec is empty for a Machine that has none.
func (e *engine) spec() *v1alpha3.KubernetesSpec {
	return cmp.Or(e.Spec, &v1alpha3.KubernetesSpec{})
}

// RepairOf is the repair of a joined Machine, as its status describes it.
func RepairOf(m *v1alpha3.Machine, s *v1alpha3.MachineStatus, declared goal.Declared) provision.Repair {
	r := provision.Repair{Applied: *s.Applied.DeepCopy(), Pool: s.Pool, Next: declared.Next()}
	if m.Spec.Operations.RepaveCounter > s.Applied.Operations.RepaveCounter {
		r.Next = declared.RepaveGoal
	}
	if back := s.RolledBack; back != nil && back.Fault == v1alpha3.FaultSettings {
		r.RolledBack = &hostrecord.RolledBack{Settings: back.Settings, NodeIP: back.NodeIP, Message: back.Message}
	}
	return r
}

func (e *engine) repair() provision.Repair { return RepairOf(e.Machine, e.status, e.Declared) }
