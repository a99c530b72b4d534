package provision

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/redact"
)

// RunOutcome is how far a host has come in a MachineOperation.
type RunOutcome struct {
	// Begun says that the host has started the script or the reboot, and Done that it has nothing left to do.
	Begun, Done bool
	// Failure is empty unless the script failed.
	Failure string
	// Output is for the log alone. Note is anything else that whoever asked should know.
	Output, Note string
	// RebootFrom is the boot that the run's reboot was to end, if there was one.
	RebootFrom string

	needsScript bool
}

// Run takes a host through its part in a MachineOperation: the script, at most once, and then the reboot.
// A script that fails is an outcome, and not an error.
type Run struct {
	v1alpha3.Run
	// Script is empty if it is not to be had any more. One that has begun is then still followed to its end.
	Script string
}

func (op Run) run(ctx context.Context, v *session) error {
	if err := op.read(ctx, v); err != nil {
		return err
	}
	if o := v.runOutcome; o.needsScript && (o.Begun || op.Script != "") {
		j := &job{script: v.jobScript("script", "hook", "run").call("use_run", op.ID).call("begin_job"), waits: op.Timeout(), run: op.ID}
		j.export(goal.ProxyVariables(v.Proxy, v.Cluster))
		if op.Script != "" {
			j.call("run_once", seconds(op.Timeout()), plainScript(op.Script))
		}
		jobErr := v.runJob(ctx, j)
		if err := op.read(ctx, v); err != nil || v.runOutcome.needsScript {
			return cmp.Or(jobErr, err)
		}
	}
	if o := v.runOutcome; o.Done || o.needsScript {
		return nil
	}
	err := v.reboot(ctx, v.script("reboot", "reboot", "job", "run").call("check_record").call("use_run", op.ID).call("note_reboot", v.bootID()), 0)
	if err == nil {
		v.runOutcome.Begun, v.runOutcome.RebootFrom = true, v.bootID()
	}
	return err
}

func (v *session) runScript(id string) *script {
	return v.script("script", "job", "run").call("use_run", id)
}

func (op Run) read(ctx context.Context, v *session) error {
	var steps []string
	if op.mayReboot() {
		steps = append(steps, "list_inhibitors")
	}
	if err := v.inspectJoined(ctx, steps...); err != nil {
		return err
	}
	return op.readOutcome(ctx, v)
}

func (op Run) mayReboot() bool {
	return op.Reboot == v1alpha3.RebootIfRequired || op.Reboot == v1alpha3.RebootAlways
}

func (op Run) readOutcome(ctx context.Context, v *session) error {
	out, err := v.run(ctx, v.runScript(op.ID).call("read_run"))
	if err != nil {
		return err
	}
	o := &RunOutcome{Begun: out.Has("begun") || out.Has("running"), Output: v.scriptOutput(out.Text("output")), RebootFrom: redact.Word(out.Last("reboot_from"))}
	switch exit := redact.Word(out.Last("script_exit")); {
	case op.TimeoutSeconds == 0 || exit == "0":
	case exit == "timeout":
		o.Failure = fmt.Sprintf("the script was stopped after %s", op.Timeout())
	case exit != "":
		o.Failure = fmt.Sprintf("the script exited with %s; see machina logs %s --operation %s", exit, v.Owner.Name, op.Operation)
	case out.Has("running") || !o.Begun:
		o.needsScript = true
	default:
		o.Failure = "the script was interrupted, for example by a reboot, and is not run again"
	}
	if killed := out.Number("killed"); killed > 0 {
		o.Note = fmt.Sprintf("machina ended what the script left running (%d processes); start a daemon with systemd-run", killed)
	}
	needsReboot := op.Reboot == v1alpha3.RebootAlways || op.mayReboot() && v.facts.Has("reboot_required")
	if o.RebootFrom != "" {
		needsReboot = o.RebootFrom == v.bootID()
	}
	o.Done = o.Failure != "" || !o.needsScript && !needsReboot
	v.runOutcome = o
	return nil
}

// scriptOutput takes the end of the job's log.
func (v *session) scriptOutput(log string) string {
	text, whole := strings.CutPrefix(log, "==> script\n")
	if !whole && log != "" {
		text = redact.DropCutLine(log)
	}
	return excerpt.Tail(v.hide.Clean(text), maxLog)
}

// PrepareRun finds out whether a Run has anything left to do, and whether the node could come back from it.
type PrepareRun struct {
	Run Run
	PrepareReboot
}

func (op PrepareRun) run(ctx context.Context, v *session) error {
	if !op.Run.Drain {
		return op.Run.read(ctx, v)
	}
	if err := op.Repair.beforeChange(ctx, v, "route", "knock", "list_inhibitors"); err != nil {
		return err
	}
	switch err := op.Run.readOutcome(ctx, v); {
	case err != nil || v.runOutcome.Done:
		return err
	case op.Run.mayReboot():
		return op.check(ctx, v)
	}
	if err := v.preflight().CheckRoute(op.IgnorePreflight); err != nil {
		return err
	}
	_, err := v.run(ctx, v.script("check", "disk").call("check_room", stateDirectory))
	return err
}
