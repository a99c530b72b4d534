package provision

import (
	"context"
	"fmt"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
)

// GuardDelay is how long after a change to kubernetes.host the host waits for a new login, before it undoes that change.
func GuardDelay(cfg *config.Config) time.Duration { return min(cfg.JoinTimeout, 2*time.Minute) }

// guarded starts a job that first has the host get ready to run undo.
func (v *session) guarded(j, undo *job) *job {
	guard := v.script("guard", "job", "guard").
		call("await_silence", seconds(GuardDelay(&v.Config))).
		call("undo", goal.Digest(undo.String()), seconds(v.Config.ProvisioningTimeout), undo.String())
	j.call("arm_guard", guard.String())
	return j
}

// logInAgain calls the guard off, over a new login. The one that is open proves nothing: it outlives sshd.
func (v *session) logInAgain(ctx context.Context) error {
	conn, err := v.Dialer.Connect(ctx, v.Target)
	if err != nil {
		return failure.Errorf(v1alpha3.ReasonConnectionLost, "machina cannot log in after the change to kubernetes.host, so the host undoes it within %s: %w", GuardDelay(&v.Config), err)
	}
	defer conn.Close()
	first := v.conn
	v.conn = conn
	defer func() { v.conn = first }()
	_, err = v.run(ctx, v.script("guard", "guard").call("disarm_guard").call("check_record"))
	return err
}

// undoJob is the rollback of the update that the record tells of.
func (v *session) undoJob(ctx context.Context) (*job, error) {
	back, tried := *v.record, v.record.Applied
	back.Applied, back.Previous = *back.Previous, nil
	back.RolledBack = &hostrecord.RolledBack{Settings: tried.Settings, NodeIP: tried.NodeIP,
		Message: fmt.Sprintf("machina did not log in again within %s of the change to kubernetes.host, so the host undid it", GuardDelay(&v.Config))}
	j := v.applyJob()
	if err := v.markStale(ctx, j.script, back); err != nil {
		return nil, err
	}
	// The record comes after the files, so that an undo which a reboot cuts short is run again.
	v.addApply(j, &back, func() { j.call("save_record", back.Text()) })
	return j, nil
}

// prepareHost puts kubernetes.host in force during a join, before kubelet starts.
func (v *session) prepareHost(ctx context.Context) error {
	if v.record.Applied.Host == "" {
		return nil
	}
	if _, err := v.run(ctx, v.script("check", "host").call("try_files", v.record.Applied.Tree)); err != nil {
		return err
	}
	v.token = "" // the guard is kept on the disk
	undo := v.applyJob()
	undo.call("drop_host")
	j := v.guarded(v.applyJob(), undo)
	j.call("configure", v.record.Applied.Tree).call("apply_host", v.record.Applied.Tree)
	if err := v.runJob(ctx, j); err != nil {
		return err
	}
	return v.logInAgain(ctx)
}
