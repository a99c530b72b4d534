package machine

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/internal/provision"
)

// runLog is what came of a MachineOperation on this Machine.
type runLog struct {
	meta   metav1.ObjectMeta
	change logs.Change
}

// isRoutine reports whether an operation that has succeeded has logged nothing but machina's own steps.
// Such a log is dispensable, when many hosts are being worked on at once.
func isRoutine(op provision.Operation, r provision.Report) bool {
	switch op := op.(type) {
	case provision.Join:
		return len(op.Goal.Spec.Hooks)+len(r.Cautions) == 0
	case provision.PrepareUpdate:
		return len(r.Repairs) == 0
	}
	return false
}

// logChangeOf stores what the scripts printed at their end, and now and then before.
func (r *Reconciler) logChangeOf(p *plan) logs.Change {
	c, isRoutine := p.log, p.logIsRoutine
	if p.running() && p.now.Sub(p.memory.loggedAt) > r.progressInterval()+2*time.Second {
		c.Text, isRoutine = p.task.Progress.Log, true
	}
	// A log that is stored up to the middle of an operation must get its end.
	hasBegun := p.task != nil && p.task.Done && p.memory.loggedAt.After(p.task.Note.at)
	if c.Text == "" || shortHash(c.Text) == p.memory.logHash || isRoutine && !hasBegun && !r.allowances.progress.AllowN(p.now, 1) {
		c.Text = ""
	}
	return c
}

// keepLogs holds nothing up if one cannot be stored.
func (r *Reconciler) keepLogs(ctx context.Context, p *plan) {
	var err error
	if c := r.logChangeOf(p); c != (logs.Change{}) && !p.isGone() {
		if err = logs.Store(ctx, r.Kube, logs.ForMachine(p.machine), c, p.memory.logHash == ""); err == nil && c.Text != "" {
			p.memory.logHash, p.memory.loggedAt = shortHash(c.Text), p.now
		}
	}
	for _, run := range p.runLogs {
		err = errors.Join(err, logs.Store(ctx, r.Kube, run.meta, run.change, true))
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not store a log")
	}
}
