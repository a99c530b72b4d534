package machine

import (
	"slices"
	"strings"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/disruption"
	"unbounded-kube.io/machina/internal/reconcile/operation"
)

const (
	// endedRunsKept is how many runs of operations that are over stay in status, for whoever is following one.
	endedRunsKept = 3
	// scriptGrace is how long after a script's timeout its host has to answer.
	scriptGrace = time.Minute

	// The stages of a run that needs no drain: its first login, and any later one.
	stageStarting  v1alpha3.DisruptionStage = "Starting"
	stageFollowing v1alpha3.DisruptionStage = "Following"
)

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
		d.endIfImpossible(run)
		op := d.operations[run.ID].MachineOperation
		isOver := op == nil || op.Status.CompletionTime != nil
		switch {
		case !isOver || run.State == v1alpha3.RunRunning:
		case op != nil && run.HasEnded() && kept < endedRunsKept:
			kept++
		default:
			s.Runs = slices.Delete(s.Runs, i, i+1)
		}
	}
}

func (d *decision) endIfImpossible(run *v1alpha3.Run) {
	s := d.status
	switch {
	case run.HasEnded():
	case d.machine.IsLeaving(), s.Applied == nil && !d.holdsHost():
		d.endRun(run, v1alpha3.RunSkipped, "the node is leaving the cluster")
	case d.machine.Spec.OutOfService != nil:
		d.endRun(run, v1alpha3.RunSkipped, "the Machine is out of service")
	case s.Applied.IsForeign():
		d.endRun(run, v1alpha3.RunSkipped, "the node has not been adopted yet")
	case run.State == v1alpha3.RunRunning && s.Applied == nil:
		d.endRun(run, v1alpha3.RunFailed, "the host was reinstalled before the result was known")
	}
}

func (d *decision) endRun(run *v1alpha3.Run, state v1alpha3.RunState, message string) {
	began := run.Since
	if run.State == v1alpha3.RunPending {
		began = d.stamp()
	}
	disruption.SetRunState(run, state, message, d.stamp())
	d.status.AddHistory(v1alpha3.Change{Time: d.stamp(), Message: disruption.DescribeRun(run), Seconds: int32(d.stamp().Sub(began.Time).Seconds())})
}

// nextRun is the run that has begun, or else the first that may: of those that drain, or of the others.
// One that ignores windows does not queue behind one that may wait for days.
func (d *decision) nextRun(drains bool) (next *v1alpha3.Run) {
	s := d.status
	for i := range s.Runs {
		run := &s.Runs[i]
		op := d.operations[run.ID]
		switch {
		case run.Drain != drains || run.HasEnded():
		case run.State == v1alpha3.RunRunning:
			return run
		case !op.IsOpen():
		case operation.IsActive(s, run):
			return run
		case op.Tally.Room(op.Request()) == 0:
			d.awaitsTurns = append(d.awaitsTurns, op.Request())
		case next == nil || op.Spec.IgnoreWindows && !d.operations[next.ID].Spec.IgnoreWindows:
			next = run
		}
	}
	return next
}

// drainingTurn is for the engine.
func (d *decision) drainingTurn() disruption.Turn {
	run := d.nextRun(true)
	if run == nil {
		return disruption.Turn{}
	}
	op := d.operations[run.ID]
	return disruption.Turn{ID: run.ID, Script: op.Script, IgnoreWindows: op.MachineOperation != nil && op.Spec.IgnoreWindows}
}

// takeTurn has the plan reserve one for a run that begins in this pass.
func (d *decision) takeTurn(id string) {
	if was := d.before.RunOf(id); was != nil && was.State == v1alpha3.RunPending && d.operations[id].MachineOperation != nil {
		d.turn = new(d.operations[id].Request())
	}
}

// isRunningScript reports whether a script that needs no drain may be running, which no change must cut short.
func (d *decision) isRunningScript() bool {
	return d.status.Disruption == nil && slices.ContainsFunc(d.status.Runs, func(r v1alpha3.Run) bool { return !r.Drain && r.State == v1alpha3.RunRunning })
}

// runScript starts or follows a script that needs no drain. It reports false if there is none to run.
func (d *decision) runScript() bool {
	run := d.nextRun(false)
	hostFails := d.status.Failure != nil && !d.onlyOneKindBacksOff()
	switch {
	case run == nil || d.running() || d.onlyJoins:
		return false
	case run.State == v1alpha3.RunPending && (hostFails || d.status.Applied.Unfinished != ""):
		return false // it would hold the turn that a good host could use
	}
	purpose := disruption.Purpose{Stage: stageFollowing, Run: run.ID}
	if run.State == v1alpha3.RunPending {
		purpose.Stage = stageStarting
		disruption.SetRunState(run, v1alpha3.RunRunning, "", d.stamp())
		d.takeTurn(run.ID)
	}
	d.run(provision.Run{Run: *run, Script: d.operations[run.ID].Script}, purpose)
	return true
}

// recordScript takes the result of runScript.
func (d *decision) recordScript() {
	r := d.result
	if r == nil || r.For.Kind != "" {
		return
	}
	run, o := d.status.RunOf(r.For.Run), r.Report.Run
	switch {
	case run == nil || run.State != v1alpha3.RunRunning:
	case o != nil && o.Failure != "":
		d.endRun(run, v1alpha3.RunFailed, o.Failure)
	case o != nil && o.Done:
		d.endRun(run, v1alpha3.RunSucceeded, "")
	case r.Err == nil, o == nil && r.For.Stage == stageStarting:
		run.State = v1alpha3.RunPending // the host has not begun
	case o != nil && !o.Begun && !disruption.IsOutOfReach(disruption.NoticeOf(r.Err).Reason):
		d.endRun(run, v1alpha3.RunFailed, r.Err.Error())
	case d.now.Sub(run.Since.Time) > run.Timeout()+scriptGrace:
		d.endRun(run, v1alpha3.RunFailed, "the result is not known: "+r.Err.Error())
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
			d.warn(v1alpha3.ReasonOperationFailed, disruption.DescribeRun(&run))
		}
		if op != nil && (hasJustEnded || change.Text != "") {
			d.runLogs = append(d.runLogs, runLog{logs.ForRun(op, run.ID, d.machine.Name), change})
		}
	}
}
