package provision

import (
	"context"
	"errors"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

func (v *visit) reset(ctx context.Context) error {
	err := v.inspect(ctx)
	switch {
	case errors.Is(err, errNotOurs) && !v.NodeReady:
		return nil // it holds nothing of this Machine's
	case err != nil:
		return err
	case v.record == nil && v.facts.has("installed"):
		return failure.Errorf(v1alpha3.ReasonResetBlocked, "the host has machina's kubelet but %s is gone, so machina cannot tell what to remove; clean it by hand as docs/upgrades.md describes", recordPath)
	case v.record == nil:
		return nil
	}
	if v.record.State == Resetting {
		return v.wipe(ctx, nil)
	}
	if d := v.Machine.Status.Disruption; d != nil && d.Kind == v1alpha3.DisruptionRepave {
		// A working node is not wiped for a release that cannot be had.
		if _, err := v.fetch(ctx, v.Goal.Release); err != nil {
			return err
		}
	}
	hooks, err := v.readHooks(ctx, v1alpha3.BeforeReset)
	if err != nil {
		return err
	}
	return v.wipe(ctx, hooks)
}

func (v *visit) wipe(ctx context.Context, hooks []hook) error {
	next := *v.record
	next.State = Resetting
	socket := next.Applied.Socket
	j := v.job("reset", "hook", "claim", "stop", "wipe")
	v.addHooks(j, hooks)
	j.call("save_record", next.text()).call("stop_node", socket).call("unmount", socket).call("wipe")
	return v.runJob(ctx, j)
}
