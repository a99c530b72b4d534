package reconcile

import (
	"context"
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/internal/reconcile/runner"
)

// absorb brings what the Machine's operation has found into its status.
func (d *decision) absorb() {
	d.status.Step, d.status.Transfer = "", nil
	if d.machine.Spec.Kubernetes != nil && !d.status.Membership.Leaving {
		d.status.Pool, d.status.Membership = "", v1alpha3.Membership{}
	}
	switch t := d.task; {
	case t == nil:
	case !t.Done && t.Progress.Step != "":
		d.status.Step, d.status.Transfer, d.status.Host = t.Progress.Step, t.Progress.Transfer, t.Progress.Host
		d.setCondition(v1alpha3.ConditionSSHReachable, true, verdict{reason: v1alpha3.ReasonLoggedIn})
	case t.Done:
		d.absorbLogin(t.Report, t.Err)
		if t.Report.Host != nil {
			d.absorbHost(t.Report)
		}
		d.absorbOutcome(t.Note, t.Report, t.Err)
	}
}

func (d *decision) absorbLogin(r provision.Report, err error) {
	if r.LoggedIn {
		d.pins, d.status.SSH = &r.Pins, v1alpha3.SSHStatus{Fingerprint: r.Fingerprint}
		d.setCondition(v1alpha3.ConditionSSHReachable, true, verdict{reason: v1alpha3.ReasonLoggedIn})
		return
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	d.status.SSH.Offered = nil
	if keyErr, ok := errors.AsType[*reach.KeyError](err); ok {
		d.status.SSH.Offered = &keyErr.Offered
	}
	d.setCondition(v1alpha3.ConditionSSHReachable, false, verdictOf(err))
}

// absorbHost makes status agree with the host's record, which has the last word.
func (d *decision) absorbHost(r provision.Report) {
	s, record := d.status, r.Record
	s.Host, d.memory.lookedAt, d.memory.certificateLost = r.Host, d.now, r.CertificateLost
	if record == nil {
		// A host that was reinstalled joins afresh, but never while its Node is Ready.
		if s.Applied != nil && !isReady(d.node) && !leaving(d.machine) && !is(s.Disruption, v1alpha3.DisruptionRepave) {
			s.Applied, s.Disruption = nil, nil
		}
		return
	}
	d.hold = !d.deleting()
	if s.Pool == "" && record.Pool != "" && d.machine.Spec.Kubernetes == nil && s.Applied == nil {
		s.Pool, s.Membership = record.Pool, v1alpha3.Membership{Since: new(d.stamp()), Leaving: record.State == provision.Resetting}
	}
	if record.State != provision.Joined {
		return
	}

	old := s.Applied
	s.NodeRef = &v1alpha3.NodeRef{Name: record.Node}
	s.Applied = &v1alpha3.Applied{
		Settings: record.Applied.Settings, NodeIP: record.Applied.NodeIP, Release: record.Applied.Release,
		Operations: record.Operations, NodeLabels: record.Labels, Taints: record.Taints, Time: d.stamp(),
	}
	if record.Staged != nil {
		s.Applied.Staged = provision.SettingsVersion(record.Staged.Settings, record.Staged.NodeIP, nil, nil)
	}
	// Labels and taints change through the API, so for them it is the record that is behind.
	switch newNode := r.Registered && !d.task.Note.hadNode; {
	case old != nil && !newNode:
		s.Applied.NodeLabels, s.Applied.Taints = old.NodeLabels, old.Taints
	case r.Registered && !newNode:
		s.Applied.NodeLabels, s.Applied.Taints = nil, nil
	}
	if old != nil && !r.Registered {
		s.Applied.Time = old.Time
	}
	if old == nil {
		s.RolledBack = record.RolledBack
	}
	unknownToStatus := old == nil || old.Settings != s.Applied.Settings || old.NodeIP != s.Applied.NodeIP
	if record.Previous != nil && s.Disruption == nil && unknownToStatus {
		// Status was lost in the middle of an update.
		s.Disruption = &v1alpha3.Disruption{
			Kind: updateKind(record.Previous.Release, record.Applied.Release), Stage: v1alpha3.StageApplying, Since: d.stamp(),
			Settings: record.Applied.Settings, NodeIP: record.Applied.NodeIP,
		}
	}
	if r.Registered {
		d.setCondition(v1alpha3.ConditionNodeReady, false, verdict{reason: v1alpha3.ReasonNotJoined})
	}
}

func (d *decision) absorbOutcome(n note, r provision.Report, err error) {
	joins := n.operation == provision.Join || n.operation == provision.Rejoin
	d.revokeToken = n.resumed || joins && n.mints && r.Record != nil
	if len(r.Repairs) > 0 {
		d.warn(v1alpha3.ReasonRepaired, "repaired: "+strings.Join(r.Repairs, "; "))
	}
	switch {
	case errors.Is(err, context.Canceled):
		return
	case errors.Is(err, runner.ErrQueued):
		d.memory.queuedWith, d.memory.lookedAt = n.inputs.plain, time.Time{}
		d.status.Failure, d.status.NextAttemptTime = nil, nil
		return
	}
	if remedy := d.status.Membership.Remedy; remedy != nil && d.status.Disruption == nil && (n.operation == provision.Restart || n.operation == provision.Reboot) {
		remedy.Done = true
	}
	if err != nil {
		if !d.failsUpdate(n.operation, err) {
			hash := n.inputs.withPins
			if r.LoggedIn {
				hash = n.inputs.plain
			}
			d.fail(verdictOf(err), hash)
		}
		return
	}
	d.succeed()
	d.wasReset = n.operation == provision.Reset
	if d.status.Disruption != nil {
		d.absorbStep(n.operation, r)
	}
}

// absorbStep moves a disruption on when its operation has succeeded.
func (d *decision) absorbStep(op provision.Operation, r provision.Report) {
	disruption := d.status.Disruption
	switch {
	case op == provision.Switch && disruption.Stage == v1alpha3.StageApplying:
		d.enter(v1alpha3.StageVerifying)
		disruption.KubeletStarted = new(metav1.NewTime(r.KubeletStarted))
	case op == provision.RollBack && disruption.Stage == v1alpha3.StageRollingBack:
		d.enter(v1alpha3.StageRecovering)
		disruption.KubeletStarted = new(metav1.NewTime(r.KubeletStarted))
		if disruption.Cause != "" {
			// The host has nothing to say if the switch failed before it began.
			d.status.RolledBack = &v1alpha3.RolledBack{Settings: disruption.Settings, NodeIP: disruption.NodeIP, Message: disruption.Cause}
			if back := r.Record.RolledBack; back != nil && back.Settings == disruption.Settings {
				d.status.RolledBack.Message = back.Message
			}
			d.warn(v1alpha3.ReasonRolledBack, d.status.RolledBack.Message)
		}
	case op == provision.Reboot && disruption.Kind == v1alpha3.DisruptionReboot:
		d.enter(v1alpha3.StageVerifying)
		disruption.BootID = r.Record.RebootFrom
	}
}

// failsUpdate starts a rollback if it was the new settings that failed, and not the way to the host.
func (d *decision) failsUpdate(op provision.Operation, err error) bool {
	v, disruption := verdictOf(err), d.status.Disruption
	if op != provision.Switch || disruption == nil || v.reason != v1alpha3.ReasonStepFailed && v.reason != v1alpha3.ReasonTimedOut {
		return false
	}
	d.succeed()
	d.enter(v1alpha3.StageRollingBack)
	disruption.Cause = v.message
	return true
}
