package disruption

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/reconcile/drain"
	"unbounded-kube.io/machina/internal/reconcile/gate"
)

const (
	// drainResultLife keeps the result of a pass from being believed after a pause.
	drainResultLife = 10 * time.Second
	// pacingLimit is how long a disruption budget may hold the same pods, as it does while their replacements start,
	// before the drain is called blocked.
	pacingLimit = 2 * time.Minute
)

// drain is the stage Draining. The gate is asked again in each pass, since nothing has been changed yet.
func (e *engine) drain() {
	w, d, memory := e.ask(e.current()), e.status.Disruption, &e.plan.Memory
	switch c, f := w.change, e.status.Failure; {
	case !e.isStillWanted(c), !w.answer.IsInLine(), !e.isAsItWas() && !c.Begun:
		e.cancel()
	case f != nil && e.BackingOff && (f.Disruption == "" && !c.needsNoLogin || c.is(f.Disruption)):
		e.cancel() // it could not use the host if it had to
	case !memory.Confirmed && !w.answer.IsYes():
		e.cancel()
	case !e.isPrepared(c):
		if e.plan.Progress = notice(v1alpha3.ReasonDraining, "checking the host"); e.plan.Run == nil {
			e.prepare(c)
		}
	case e.CordonRefused != "":
		e.cancel()
		e.refuse(c, notice(v1alpha3.ReasonNodeChangeRefused, e.CordonRefused))
	default:
		memory.Confirmed, d.NodeWas = true, e.health().Cause
		e.evict(c, w.answer.Rule == gate.Window)
	}
}

// isAsItWas reports whether the node is the one that the change was admitted and prepared for.
func (e *engine) isAsItWas() bool {
	was, is := e.status.Disruption.NodeWas, e.health().Cause
	return was == is || was.IsWell() && is.IsWell()
}

// isStillWanted is for a change that has not touched the host yet.
func (e *engine) isStillWanted(c change) bool {
	switch d := e.status.Disruption; {
	case !c.wanted(e):
		return false
	case c.Begun:
		return true
	case !slices.Contains(e.kinds(), c.kind):
		return false
	case c.Vacates || c.Rescue || c.Harm == v1alpha3.HarmNone:
		return true
	case slices.ContainsFunc(e.wanted(), e.couldRescue):
		return false
	default:
		return c.goal == nil || c.goal.Is(d.Settings, d.NodeIP)
	}
}

func (e *engine) couldRescue(w wish) bool {
	w.request.Machine.Busy = ""
	return w.Rescue && gate.Admit(w.Change, w.request.Machine, e.Fleet, e.Now).IsYes()
}

func (e *engine) evict(c change, windowHasClosed bool) {
	d, how, memory := e.status.Disruption, e.spec().Drain, &e.plan.Memory
	if e.Node != nil && !e.Node.Spec.Unschedulable {
		d.Since, memory.DrainedAt = e.stamp(), time.Time{} // whatever is on the node by now must leave
		e.plan.Progress = notice(v1alpha3.ReasonDraining, "cordoning the node")
		e.plan.Wake(e.Now.Add(time.Second))
		return
	}
	limit := cmp.Or(how.Timeout, &metav1.Duration{Duration: e.Config.DrainTimeout}).Duration
	late, left, unreachable := e.expired(limit), memory.Drained, e.health().Cause == v1alpha3.NodeUnreachable
	known := e.Now.Sub(memory.DrainedAt) < drainResultLife
	if left.Message != memory.Left {
		memory.Left, memory.LeftSince = left.Message, e.Now
	}
	switch isBlocked := known && (late || left.Blocked && e.Now.Sub(memory.LeftSince) >= pacingLimit); {
	case e.Node == nil || how.Skip || unreachable && !c.Vacates || known && left.Done:
	case known && unreachable && c.needsNoLogin: // a budget that holds a pod on a dead host must not hold the fleet
	case isBlocked && windowHasClosed:
		e.warn(v1alpha3.ReasonDrainBlocked, "the maintenance window has closed, so the drain is canceled: "+left.Message)
		e.cancel()
		return
	case known && late && how.Force:
		e.warn(v1alpha3.ReasonDrainBlocked, fmt.Sprintf("continuing after %s, because drain.force is set: %s", limit, left.Message))
	case isBlocked && e.health().Works() && e.Fleet.DownNodeWaits:
		// The pods may have nowhere to go until that node is back.
		e.warn(v1alpha3.ReasonDrainBlocked, "the drain is blocked, so a node that is down goes first: "+left.Message)
		e.cancel()
		return
	default:
		e.plan.Progress = drainProgress(left, known, isBlocked)
		pause := min(5*time.Second, 250*time.Millisecond+e.Now.Sub(d.Since.Time)/10)
		if due := memory.DrainedAt.Add(pause); e.Now.Before(due) {
			e.plan.Wake(due)
			return
		}
		// The controller's own pod survives an upgrade and returns after a reboot, and may have nowhere else to go.
		if e.plan.Evict = (&drain.Options{Since: d.Since.Time, Unreachable: unreachable, Ignore: how.IgnorePods}); !c.Vacates {
			e.plan.Evict.Keep.Namespace, e.plan.Evict.Keep.Name = v1alpha3.Namespace, e.OwnPod
		}
		return
	}
	e.hold(d.Run)
	memory.OwesAfterDrain = e.takesHooks(c) && e.hasHooks(v1alpha3.AfterDrain)
	e.enter(v1alpha3.StageApplying)
}

func drainProgress(left drain.Result, known, isBlocked bool) failure.Notice {
	const blocked, freeController = "the drain is blocked: ", "give the controller another node, or run it outside the cluster"
	switch {
	case !known:
		return notice(v1alpha3.ReasonDraining, "cordoning the node")
	case isBlocked && left.HoldsController:
		return notice(v1alpha3.ReasonDrainBlocked, blocked+left.Message+"; "+freeController)
	case left.HoldsController:
		return notice(v1alpha3.ReasonDraining, "draining: "+left.Message+"; if that lasts, "+freeController)
	case isBlocked:
		return notice(v1alpha3.ReasonDrainBlocked, blocked+left.Message+"; make room for the remaining pods on other nodes, or set kubernetes.drain.force")
	}
	return notice(v1alpha3.ReasonDraining, "draining: "+left.Message)
}
