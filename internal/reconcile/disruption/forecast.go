package disruption

import (
	"slices"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/reconcile/gate"
	"unbounded-kube.io/machina/internal/reconcile/window"
)

// Next is the change that the engine would begin next. Its Kind is empty if there is none.
type Next struct {
	gate.Request
	// Goal is what the node ends up with, if that is not what it has. After is the status once the change has gone well.
	Goal  *goal.Goal
	After v1alpha3.MachineStatus
	// Changes name the fields that differ, if the change is one of settings.
	Changes []string
	// NotBefore is zero unless it waits for a window. The Request is then the one of that time.
	NotBefore    time.Time
	NeedsNoLogin bool
	// BlockedBy is why another change that is due would not begin.
	BlockedBy failure.Notice
}

// Forecast chooses as Advance does, for a Machine that is not being changed and whose preparation succeeds.
func Forecast(in Input) (next Next) {
	e := newEngine(in)
	wishes := e.wanted()
	w, found := e.choose(wishes)
	next.BlockedBy = firstRefusal(slices.DeleteFunc(wishes, func(w wish) bool { return w.answer.IsInLine() }))
	if !found {
		return next
	}
	if next.Request, next.Goal, next.Changes, next.NeedsNoLogin = w.request, w.goal, w.changes, w.needsNoLogin; w.answer.Rule == gate.Window {
		next.NotBefore, next.Machine.Window = e.window.Opens, window.State{}
	}
	w.assume(e)
	next.After = *e.status
	return next
}
