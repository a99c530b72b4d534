package provision

import (
	"context"
	"slices"
)

const maxRepairs = 10

func (v *visit) look(ctx context.Context) error {
	if err := v.inspect(ctx); err != nil {
		return err
	}
	applied := v.Machine.Status.Applied
	switch {
	case applied == nil:
		return nil
	case v.record == nil || v.record.State != Joined:
		return errRecordLost
	case applied.Settings != v.record.Applied.Settings || applied.NodeIP != v.record.Applied.NodeIP:
		return nil // status is behind the host, and must catch up before anything is decided
	}
	return v.tend(ctx)
}

// tend brings the record up to date, drops what is no longer needed, and repairs what has drifted.
func (v *visit) tend(ctx context.Context) error {
	next := v.currentRecord()
	s := v.script("tend", "drift", "diagnose", "prune", "register")
	had := len(v.facts.programs)
	v.facts.keepPrograms(next.installs())
	// After a rollback the record is up to date, and the release that failed is still there.
	if next.text() != v.recordText || len(v.facts.programs) < had {
		var keep []string
		for _, install := range next.installs() {
			keep = append(keep, install.Tree)
		}
		s.call("check_record").call("write_registration", registration(next)...).call("prune", keep...).call("save_record", next.text())
	}
	s.call("drift", next.Applied.Tree)
	if !v.NodeReady {
		s.call("diagnose")
	}
	out, err := v.run(ctx, s)
	if err != nil {
		return err
	}
	v.trouble = v.readTrouble(out)
	// While the host boots or shuts down, or a job runs, what is not as it should be is not a fault.
	if slices.Contains([]string{"initializing", "starting", "stopping", "maintenance"}, out.last("system")) || v.facts.last("job") == "active" {
		return nil
	}
	return v.repair(ctx, out)
}

// currentRecord adds what has happened through the API alone since the last visit.
func (v *visit) currentRecord() Record {
	status, next := v.Machine.Status, *v.record
	next.Cluster, next.Pool, next.RolledBack = clusterID(v.Cluster), status.Pool, status.RolledBack
	next.Labels, next.Taints = status.Applied.NodeLabels, status.Applied.Taints
	next.Previous = nil
	if next.Staged != nil && !v.Goal.Is(next.Staged.Settings, next.Staged.NodeIP) {
		next.Staged = nil
	}
	return next
}

// repair puts back what was stored on the host, and not what this controller would write.
func (v *visit) repair(ctx context.Context, drift *replies) error {
	applied := v.record.Applied
	var repairs []string
	for _, line := range drift.all("drift") {
		repairs = append(repairs, v.hide.word(line))
	}
	delivered, err := v.completePrograms(ctx, applied)
	if err != nil {
		return err
	}
	if delivered {
		repairs = append(repairs, "a program in /opt/machina was missing or changed")
	}
	// configure says what to do about a goal that is lost.
	if repairs == nil && !drift.has("goal_lost") {
		return nil
	}
	j := v.job("repair", "configure", "services", "register")
	j.call("configure", applied.Tree, "repair").call("write_registration", registration(*v.record)...).call("start_containerd").call("start_kubelet")
	if err := v.runJob(ctx, j); err != nil {
		return err
	}
	v.repairs, v.trouble = repairs[:min(len(repairs), maxRepairs)], ""
	return nil
}
