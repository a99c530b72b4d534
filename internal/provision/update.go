package provision

import (
	"context"
	"slices"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

// stage disturbs nothing, and so comes before the drain.
func (v *visit) stage(ctx context.Context) error {
	if err := v.inspectJoined(ctx, "preflight"); err != nil {
		return err
	}
	if v.Goal.Is(v.record.Applied.Settings, v.record.Applied.NodeIP) {
		return nil // status was behind the host
	}
	// A goal that cannot be staged must not keep the node from being looked after.
	if err := v.tend(ctx); err != nil && failure.ReasonOf(err, "") != v1alpha3.ReasonStepFailed {
		return err
	}
	if err := v.preflight(v1alpha3.CheckCgroups, v1alpha3.CheckLeftovers); err != nil {
		return err
	}
	return v.storeStaged(ctx)
}

func (v *visit) storeStaged(ctx context.Context) error {
	parcel, err := v.prepare(ctx)
	if err != nil {
		return err
	}
	// The record names it only once it is whole.
	if err := v.store(ctx, parcel, *v.record); err != nil {
		return err
	}
	next := *v.record
	next.Staged = &parcel.Install
	return v.saveRecord(ctx, next)
}

func (v *visit) switchOver(ctx context.Context) error {
	if err := v.inspectJoined(ctx, "route"); err != nil {
		return err
	}
	if applied := v.record.Applied; !v.Goal.Is(applied.Settings, applied.NodeIP) {
		staged := v.record.Staged
		if staged == nil || !v.Goal.Is(staged.Settings, staged.NodeIP) || v.facts.intactPrograms(staged.Release) < staged.Programs {
			if err := v.storeStaged(ctx); err != nil {
				return err
			}
		}
		// The record goes first, so that whatever is cut from here on can be finished or undone.
		next := *v.record
		next.Applied, next.Previous, next.Staged, next.RolledBack = *next.Staged, &applied, nil, nil
		if err := v.saveRecord(ctx, next); err != nil {
			return err
		}
	}
	return v.apply(ctx)
}

// apply makes the host what its record says, restarting only the units whose files change.
func (v *visit) apply(ctx context.Context) error {
	j := v.job("apply", "configure", "services")
	j.call("configure", v.record.Applied.Tree).call("start_containerd").call("start_kubelet")
	return v.runJob(ctx, j)
}

func (v *visit) rollBack(ctx context.Context) error {
	if err := v.inspectJoined(ctx, "diagnose"); err != nil {
		return err
	}
	if previous := v.record.Previous; previous != nil {
		next := *v.record
		next.Applied, next.Previous = *previous, nil
		// Without a cause, it is the spec that was put back.
		if cause := v.Machine.Status.Disruption.Cause; cause != "" {
			next.RolledBack = &v1alpha3.RolledBack{
				Settings: v.record.Applied.Settings, NodeIP: v.record.Applied.NodeIP, Message: cause + v.kubeletLog(),
			}
		}
		if err := v.saveRecord(ctx, next); err != nil {
			return err
		}
	}
	if _, err := v.completePrograms(ctx, v.record.Applied); err != nil {
		return err
	}
	return v.apply(ctx)
}

func (v *visit) kubeletLog() string {
	lines := slices.DeleteFunc(strings.Split(v.hide.clean(v.facts.text("kubelet_log")), "\n"), systemdOwn.MatchString)
	if log := lastLines(strings.Join(slices.Compact(lines), "\n"), 6); log != "" {
		return "\nThe end of kubelet's log:\n" + log
	}
	return ""
}

func (v *visit) restart(ctx context.Context) error {
	if err := v.inspectJoined(ctx); err != nil {
		return err
	}
	j := v.job("restart", "configure", "services")
	j.call("configure", v.record.Applied.Tree).call("restart_all")
	return v.runJob(ctx, j)
}
