package provision

import (
	"cmp"
	"context"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

func (v *visit) node(address, socket string) node {
	return node{
		goal: v.Goal, machine: v.Machine, cluster: v.Cluster, address: address, socket: socket,
		resolvedStub: v.facts != nil && v.facts.has("resolved"),
	}
}

// parcel is the goal, made ready for one host.
type parcel struct {
	Install
	files    []file
	programs []program
}

// prepare renders the goal and fetches its programs. It changes nothing on the host.
func (v *visit) prepare(ctx context.Context) (*parcel, error) {
	var inUse Install
	if v.record != nil && v.record.Applied.NodeIP == v.Goal.NodeIP {
		inUse.Address = v.record.Applied.Address
	}
	if v.Goal.Spec.Runtime.UseExisting {
		if v.record != nil {
			inUse.Socket = v.record.Applied.Socket
		}
		inUse.Socket = cmp.Or(inUse.Socket, v.existingSocket(), containerdSocket)
	}
	address, err := v.facts.chooseAddress(v.Goal.NodeIP, inUse.Address)
	if err != nil {
		if !v.ignores(v1alpha3.CheckNodeIP) {
			return nil, failure.Errorf(v1alpha3.ReasonPreflightFailed, "[%s] %w", v1alpha3.CheckNodeIP, err)
		}
		address = "" // kubelet picks one
	}
	programs, err := v.fetch(ctx, v.Goal.Release)
	if err != nil {
		return nil, err
	}
	files := v.node(address, inUse.Socket).files()
	tree := digest(struct {
		Files   []file
		Release v1alpha3.Release
	}{files, v.Goal.Release})
	return &parcel{files: files, programs: programs, Install: Install{
		Tree: tree, Settings: v.Goal.Settings, NodeIP: v.Goal.NodeIP, Address: address,
		Release: v.Goal.Release, Programs: len(programs), Socket: inUse.Socket,
	}}, nil
}

// store saves the record, and puts the parcel on the host beside what is in use.
// On a host without a record this is the claim, which only one Machine can win.
func (v *visit) store(ctx context.Context, p *parcel, next Record) error {
	s := v.script("store", "claim", "stage", "deliver")
	switch {
	case v.record == nil:
		s.call("save_record", next.text(), "note_what_is_here")
	case next.text() != v.recordText:
		s.call("save_record", next.text())
	default:
		s.call("check_record")
	}
	s.call("begin_goal", p.Tree)
	for _, f := range p.files {
		s.call("goal_file", f.Path, f.Mode, f.Text)
	}
	for _, ref := range Refs(p.Release, v.facts.arch) {
		s.call("goal_release", string(ref.Component), ref.Version)
	}
	return v.deliver(ctx, s.call("end_goal"), p.programs)
}

// completePrograms delivers those of a stored goal that are missing or damaged.
func (v *visit) completePrograms(ctx context.Context, install Install) (delivered bool, err error) {
	if v.facts.intactPrograms(install.Release) >= install.Programs {
		return false, nil
	}
	programs, err := v.fetch(ctx, install.Release)
	if err != nil {
		return false, err
	}
	return true, v.deliver(ctx, v.script("deliver", "deliver"), programs)
}
