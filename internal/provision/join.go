package provision

import (
	"context"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/failure"
)

const joinJob = "join"

func (v *visit) join(ctx context.Context) error {
	if err := v.inspect(ctx, "preflight"); err != nil {
		return err
	}
	switch r := v.record; {
	case r == nil && v.NodeReady:
		return failure.Errorf(v1alpha3.ReasonNodeNameTaken,
			"Node %s is Ready and this host has no record of it, so it runs on another host; correct ssh.host, or stop that node and delete its Node", v.Machine.NodeName())
	case r != nil && r.State == Joined:
		return nil // taken up as it is
	case r != nil && (r.State == Resetting || r.Node != v.Machine.NodeName() || (r.Applied.Socket != "") != v.Goal.Spec.Runtime.UseExisting):
		// What is half done cannot be built on.
		if err := v.wipe(ctx, nil); err != nil {
			return err
		}
		return errRecordChanged
	}
	if err := v.preflight(); err != nil {
		return err
	}
	return v.install(ctx)
}

// install takes a host that has passed preflight from whatever state it is in to Joined.
func (v *visit) install(ctx context.Context) error {
	before, err := v.readHooks(ctx, v1alpha3.BeforeJoin)
	if err != nil {
		return err
	}
	after, err := v.readHooks(ctx, v1alpha3.AfterJoin)
	if err != nil {
		return err
	}
	if err := v.checkCluster(ctx); err != nil {
		return err
	}
	parcel, err := v.prepare(ctx)
	if err != nil {
		return err
	}
	if err := v.Observer.Claiming(ctx, v.conn.Pins()); err != nil {
		return err
	}
	if err := v.store(ctx, parcel, v.claim(parcel.Install)); err != nil {
		return err
	}
	if v.record.State == Claimed && len(before) > 0 {
		if err := v.runHooks(ctx, before, Prepared); err != nil {
			return err
		}
	}
	if v.record.State != Registered {
		then := Joined
		if len(after) > 0 {
			then = Registered
		}
		if err := v.register(ctx, then); err != nil || then == Joined {
			return err
		}
	}
	return v.runHooks(ctx, after, Joined)
}

// checkCluster finds, before the host is touched, what would keep any host out.
func (v *visit) checkCluster(ctx context.Context) error {
	server, err := v.Versions.Server(ctx)
	if err != nil {
		return failure.Errorf(v1alpha3.ReasonClusterError, "%w", err)
	}
	if err := cluster.CheckSkew(v.Goal.Release.Kubernetes, server); err != nil {
		return err
	}
	if ref := v.Goal.Spec.BootstrapTokenRef; ref != nil {
		_, err := v.Tokens.Read(ctx, ref.Name)
		return err
	}
	return v.Tokens.Accepted(ctx)
}

// claim is the record of a host that is about to join. An earlier attempt at the same goal keeps its progress.
func (v *visit) claim(install Install) Record {
	next := Record{
		Version: RecordVersion, Cluster: clusterID(v.Cluster), Machine: v.Machine.Name, Node: v.Machine.NodeName(),
		Pool: v.Machine.Status.Pool, State: Claimed, Applied: install,
		Operations: v.Machine.Spec.Operations, Labels: v.Goal.Labels, Taints: v.Goal.Taints,
	}
	if r := v.record; r != nil && r.Applied == install {
		next.State = r.State
		if r.State == Registered {
			next.Labels, next.Taints = r.Labels, r.Taints
		}
	}
	return next
}

// rejoin is for a node that has lost its Node or its certificate. It is out of service anyway,
// so it takes the goal at once, if there is one that may be applied.
func (v *visit) rejoin(ctx context.Context) error {
	if err := v.inspectJoined(ctx, "route"); err != nil {
		return err
	}
	if v.Goal == nil {
		if _, err := v.completePrograms(ctx, v.record.Applied); err != nil {
			return err
		}
		return v.register(ctx, Joined)
	}
	if err := v.storeStaged(ctx); err != nil {
		return err
	}
	next := *v.record
	next.Cluster, next.Applied, next.Previous, next.Staged = clusterID(v.Cluster), *next.Staged, nil, nil
	next.Labels, next.Taints = v.Goal.Labels, v.Goal.Taints
	if err := v.saveRecord(ctx, next); err != nil {
		return err
	}
	return v.register(ctx, Joined)
}

// register starts the services and gets kubelet its certificate.
// The token is got only now, so that no delivery or hook can outlast it.
func (v *visit) register(ctx context.Context, then State) error {
	var err error
	if v.Goal != nil && v.Goal.Spec.BootstrapTokenRef != nil {
		v.token, err = v.Tokens.Read(ctx, v.Goal.Spec.BootstrapTokenRef.Name)
	} else {
		v.token, err = v.Tokens.Mint(ctx, v.Machine, v.Config.ProvisioningTimeout+v.Config.JoinTimeout)
	}
	if err != nil {
		return err
	}
	_, secret, _ := strings.Cut(v.token, ".")
	v.hide.add(secret)

	next := *v.record
	next.State = then
	j := v.job(joinJob, "configure", "services", "register")
	j.waits = v.Config.JoinTimeout
	j.call("set_alarm", seconds(v.Config.ProvisioningTimeout)).
		call("configure", next.Applied.Tree).
		call("write_registration", registration(next)...).
		call("start_containerd").
		call("register", seconds(v.Config.JoinTimeout)).
		call("save_record", next.text())
	if err := v.runJob(ctx, j); err != nil {
		return err
	}
	v.registered = true
	return nil
}
