package provision

import (
	"context"
	"slices"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
)

// RollBack goes back to what the host had before it was switched to Settings and NodeIP.
type RollBack struct {
	Settings, NodeIP string
	// Cause is empty if nothing failed, and it is the spec that was put back.
	Cause string
	// Fault is what seems to be to blame. The host may show otherwise.
	Fault v1alpha3.Fault
	// WasWell says that the node worked before the switch.
	WasWell bool
}

func (op RollBack) run(ctx context.Context, v *session) error {
	if err := v.inspectJoined(ctx, "diagnose", "route", "knock"); err != nil {
		return err
	}
	r := v.record
	switch {
	case r.Previous != nil && r.Applied.Settings == op.Settings && r.Applied.NodeIP == op.NodeIP:
		next := *r
		next.Applied, next.Previous = *r.Previous, nil
		if op.Cause != "" {
			v.fault, v.rolledBack = op.blame(v)
		}
		if v.fault == v1alpha3.FaultSettings {
			next.RolledBack = v.rolledBack
		}
		if err := v.changeApplied(ctx, next); err != nil {
			return err
		}
	case r.Previous != nil:
		return nil // the host is in the middle of another update than the one that was asked about
	case r.RolledBack != nil && r.RolledBack.Settings == op.Settings:
		v.rolledBack = new(*r.RolledBack)
		if !strings.Contains(v.rolledBack.Message, op.Cause) {
			v.rolledBack.Message = op.Cause + "\n" + v.rolledBack.Message // the host has undone it by itself
		}
	}
	if _, err := v.completePrograms(ctx, v.record.Applied); err != nil {
		return err
	}
	return v.apply(ctx)
}

func (op RollBack) blame(v *session) (v1alpha3.Fault, *hostrecord.RolledBack) {
	fault, message := op.Fault, op.Cause
	switch route := v.preflight().RouteProblem(); {
	case diskIsFull(v.facts.Replies):
		fault, message = v1alpha3.FaultHost, message+"; the disk under /var/lib/kubelet is full"
	case fault == v1alpha3.FaultHost:
	case op.WasWell && v.facts.Has("kubelet_down"):
		fault = v1alpha3.FaultSettings // no outage makes kubelet exit
	case route != "":
		fault, message = v1alpha3.FaultOutage, message+"; "+route
	}
	return fault, &hostrecord.RolledBack{Settings: op.Settings, NodeIP: op.NodeIP, Message: message + v.kubeletsLastWords()}
}

func (v *session) kubeletsLastWords() string {
	lines := strings.Split(v.hide.Clean(v.facts.Text("kubelet_log")), "\n")
	// What comes before the unit's last stop on request is the old kubelet's.
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "Stopping ") {
			lines = lines[i:]
			break
		}
	}
	lines = slices.DeleteFunc(lines, systemdOwn.MatchString)
	for i, line := range lines {
		lines[i] = stamps.ReplaceAllString(line, "")
	}
	if log := lastLines(strings.Join(slices.Compact(lines), "\n"), 4); log != "" {
		return "\nThe end of kubelet's log:\n" + log
	}
	if exit := lastExit(v.facts.Replies, "kubelet"); exit != "" {
		return "\nkubelet stopped" + exit
	}
	return ""
}
