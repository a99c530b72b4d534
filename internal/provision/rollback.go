package provision

import (
	"context"
	"slices"
	"strings"

	"unbounded-kube.io/machina/internal/provision/hostrecord"
)

// RollBack goes back to what the host had before it was switched to Settings and NodeIP.
type RollBack struct {
	Settings, NodeIP string
	// Cause is empty if nothing failed, and it is the spec that was put back.
	Cause string
	// IsBlamed has the host remember not to try the settings again, unless it shows a fault of its own.
	IsBlamed bool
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
			v.hostFailed, v.rolledBack = diskIsFull(v.facts.Replies), op.describe(v)
		}
		if op.IsBlamed && !v.hostFailed {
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

// describe adds to the cause what the host shows.
func (op RollBack) describe(v *session) *hostrecord.RolledBack {
	message := op.Cause
	if diskIsFull(v.facts.Replies) {
		message += "; the disk under /var/lib/kubelet is full"
	} else if route := v.preflight().RouteProblem(); route != "" {
		message += "; " + route
	}
	return &hostrecord.RolledBack{Settings: op.Settings, NodeIP: op.NodeIP, Message: message + v.kubeletsLastWords()}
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
