package provision

import (
	"context"
	"errors"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
)

// An adoption begins with a record whose Applied stands for the other tool's kubelet. The takeover is then an update
// like any other: staged, tried, verified, and rolled back to that kubelet if it fails.

// claimForeign writes that record, and nothing else.
func (op Join) claimForeign(ctx context.Context, v *session) error {
	s, err := v.surveyOwnNode(ctx)
	if err != nil {
		return err
	}
	if v.goal, err = goal.New(goal.AsAdopted(op.Goal.Spec, true), op.Goal.NodeIP, v1alpha3.Release{Kubernetes: s.Version}, nil); err != nil {
		return err
	}
	if err := v.checkPodsSurvive(s); err != nil {
		return err
	}
	link, err := v.readLink(ctx, s.Kubelet.Flag("kubeconfig"))
	if err != nil {
		return err
	}
	if err := v.Observer.Claiming(ctx, v.conn.Pins()); err != nil {
		return err
	}
	next := op.claim(v, v.foreignInstall(s))
	next.State, next.Labels, next.Taints = hostrecord.Joined, nil, nil
	next.Adopted = &hostrecord.Adopted{
		ProviderID: v.Node.ProviderID, KeepsRuntime: !op.Goal.Spec.Runtime.UseExisting,
		Kubeconfig: s.Kubelet.Flag("kubeconfig"), BootstrapKubeconfig: plainPath.FindString(s.Kubelet.Flag("bootstrap-kubeconfig")),
	}
	if link != nil && cluster.IsOnLoopback(link.Endpoint) {
		next.Adopted.LocalEndpoint = link.Endpoint
	}
	_, err = v.run(ctx, v.script("record", "claim").call("save_record", next.Text(), "note_what_is_here_but_the_node"))
	return err
}

func (v *session) foreignInstall(s Survey) hostrecord.Install {
	return hostrecord.Install{Tree: hostrecord.Foreign, Settings: hostrecord.Foreign, Address: v.Node.Address, Release: v1alpha3.Release{Kubernetes: s.Version}, Socket: s.Kubelet.Socket()}
}

func (v *session) surveyOwnNode(ctx context.Context) (Survey, error) {
	s, err := v.survey(ctx)
	switch {
	case err != nil:
		return s, err
	case s.NodeName != v.Owner.NodeName:
		return s, notAdoptable("the host is Node %s, not %s; correct ssh.host", s.NodeName, v.Owner.NodeName)
	case !v.Node.Live || !v.runsNode():
		return s, notAdoptable("Node %s is not reporting from this host, so machina could not tell whether the adoption worked; bring the node back first", s.NodeName)
	}
	return s, nil
}

func (v *session) checkPodsSurvive(s Survey) error {
	if conflict := s.Kubelet.Conflict(v.node("", s.Kubelet.Socket()), len(s.StaticPods) > 0); conflict != "" {
		return notAdoptable("its pods would not survive the adoption: %s; machina adopt --dry-run shows the spec that keeps them", conflict)
	}
	return nil
}

// checkTakeover is for an update that replaces another tool's kubelet or runtime.
func (v *session) checkTakeover(ctx context.Context) error {
	applied := v.record.Applied
	if !v.goal.Spec.Runtime.UseExisting && applied.RuntimeSocket() != goal.ContainerdSocket {
		return failure.Errorf(v1alpha3.ReasonSpecInvalid, "only a containerd can be replaced in place; set runtime.useExisting again, or raise operations.repaveCounter")
	}
	if !applied.IsForeign() {
		return nil
	}
	s, err := v.surveyOwnNode(ctx)
	if err != nil {
		return err
	}
	if now := v.foreignInstall(s); now != applied {
		next := *v.record
		next.Applied, next.Staged = now, nil
		if err := v.saveRecord(ctx, v.script("record"), next); err != nil {
			return err
		}
		return notAdoptable("its kubelet has changed since the adoption began, so the adoption is prepared again")
	}
	return v.checkPodsSurvive(s)
}

// noteForeign stands in for a repair while the node is another tool's.
func (op Repair) noteForeign(ctx context.Context, v *session) error {
	if err := v.finishGivingBack(ctx); err != nil {
		return err
	}
	if next := op.currentRecord(v); next.Text() != v.recordText {
		return v.saveRecord(ctx, v.script("record"), next)
	}
	return nil
}

// Release takes machina's own files off a host whose node it has not taken over. It leaves any other host as it is.
type Release struct{}

func (Release) run(ctx context.Context, v *session) error {
	switch err := v.inspect(ctx); {
	case errors.Is(err, errNotOurs):
		return nil
	case err != nil || v.record == nil || !v.record.Applied.IsForeign():
		return err
	}
	// With machina's unit still there, the wipe would take the node for machina's.
	if err := v.finishGivingBack(ctx); err != nil {
		return err
	}
	return v.wipe(ctx, nil)
}

// finishGivingBack is for a rollback that was cut.
func (v *session) finishGivingBack(ctx context.Context) error {
	if !v.facts.Has("own_files") {
		return nil
	}
	return v.apply(ctx)
}
