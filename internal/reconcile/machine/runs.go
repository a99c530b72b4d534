package machine

import (
	"slices"
	"strings"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/internal/reconcile/disruption"
	"unbounded-kube.io/machina/internal/reconcile/window"
)

// endedRunsKept is how many runs of operations that are over stay in status, for whoever is following one.
const endedRunsKept = 3

// tidyRuns ends the runs that cannot be carried out, and drops those that nobody needs any more.
func (d *decision) tidyRuns() {
	if d.onlyJoins {
		return
	}
	s, kept := d.status, 0
	for i := len(s.Runs) - 1; i >= 0; i-- {
		run := &s.Runs[i]
		if s.Disruption != nil && s.Disruption.Run == run.ID {
			continue
		}
		op := d.operations[run.ID].MachineOperation
		isOver := op == nil || op.Status.CompletionTime != nil
		d.endIfImpossible(run, isOver)
		switch {
		case !isOver || run.State == v1alpha3.RunRunning:
		case run.State == v1alpha3.RunPending:
			d.addHistory("operation "+run.Operation+" did not begin here: "+whyOver(op), time.Time{})
			s.Runs = slices.Delete(s.Runs, i, i+1)
		case op != nil && run.HasEnded() && kept < endedRunsKept:
			kept++
		default:
			s.Runs = slices.Delete(s.Runs, i, i+1)
		}
	}
}

func whyOver(op *v1alpha3.MachineOperation) string {
	switch {
	case op == nil:
		return "it was deleted"
	case op.Spec.Canceled:
		return "it was canceled"
	}
	return "it had stopped"
}

// whySkipped is empty unless the Machine would be skipped if the others were through. Its turn is not before its window.
func (d *decision) whySkipped(run *v1alpha3.Run) (why string) {
	switch {
	case d.machine.Spec.OutOfService != nil:
		why = "the Machine is out of service"
	case d.status.Applied.IsForeign():
		why = "the node does not run machina's kubelet"
	default:
		return ""
	}
	op := d.operations[run.ID].MachineOperation
	if w := window.At(d.spec().Maintenance.Windows, d.now); !w.Opens.IsZero() && run.Drain && op != nil && !op.Spec.IgnoreWindows {
		d.wake(w.Opens)
		return ""
	}
	return why
}

// endIfImpossible lets a script that has begun finish, unless its host is not going to be heard from.
func (d *decision) endIfImpossible(run *v1alpha3.Run, isOver bool) {
	s, state, why := d.status, v1alpha3.RunSkipped, ""
	switch isRunning := run.State == v1alpha3.RunRunning; {
	case run.HasEnded():
	case isRunning && s.Applied == nil:
		state, why = v1alpha3.RunFailed, "the host was reset before the result was known"
	case isRunning && s.OutOfServiceSince != nil:
		state, why = v1alpha3.RunFailed, "the host was taken out of service before the result was known"
	case isRunning && !run.Drain && s.Failure != nil && d.now.Sub(run.Since.Time) > run.Timeout()+disruption.ScriptGrace:
		state, why = v1alpha3.RunFailed, "the result is not known: "+excerpt.Head(s.Failure.Message, 360)
	case isRunning:
	case d.machine.IsLeaving(), s.Applied == nil && !d.holdsHost():
		why = "the node is leaving the cluster"
	case isOver:
		why = run.Message
	default:
		run.Message = d.whySkipped(run)
	}
	if why != "" {
		run.SetState(state, why, d.stamp())
		d.addHistory(run.Describe(), time.Time{})
	}
}

// announceRuns has the results and the output that are new in this pass kept.
func (d *decision) announceRuns() {
	for _, run := range d.status.Runs {
		op, change := d.operations[run.ID].MachineOperation, logs.Change{Result: strings.TrimSuffix(string(run.State)+": "+run.Message, ": ")}
		if r := d.result; r != nil && r.For.Run == run.ID && r.Report.Run != nil {
			change.Text = r.Report.Run.Output
		}
		was := d.before.RunOf(run.ID)
		hasJustEnded := run.HasEnded() && was != nil && !was.HasEnded()
		if hasJustEnded && run.State == v1alpha3.RunFailed {
			d.warn(v1alpha3.ReasonOperationFailed, run.Describe())
		}
		if op != nil && (hasJustEnded || change.Text != "") {
			d.runLogs = append(d.runLogs, runLog{logs.ForRun(op, run.ID, d.machine.Name), change})
		}
	}
}
