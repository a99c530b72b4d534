// Package provision changes a host: it renders a goal as files, delivers programs and runs the scripts.
//
// Every operation starts by reading the host's record, and can be cut at any point and run again.
// It writes no status: it returns a Report, and the caller decides what that means.
package provision

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/kubernetes"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/artifact"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/reach"
)

// Operation is one visit to a host, over one login.
type Operation string

// The operations.
const (
	Look     Operation = "Look"     // read the host, and repair it if it has joined
	Join     Operation = "Join"     // make it a node, or take it up if it is one
	Rejoin   Operation = "Rejoin"   // get a joined host a new certificate, and so a Node
	Stage    Operation = "Stage"    // put the goal's files beside those in use
	Switch   Operation = "Switch"   // start using them
	RollBack Operation = "RollBack" // go back to those from before the switch
	Restart  Operation = "Restart"  // restart containerd and kubelet
	Reboot   Operation = "Reboot"
	Reset    Operation = "Reset"
)

// Request is what an operation needs to know.
type Request struct {
	// Machine has the status with which the operation was decided.
	Machine *v1alpha3.Machine
	Target  reach.Target
	// Goal is nil if the Machine has none that may be applied.
	Goal *Goal
	// Hooks are kept apart from the goal, so that a reset runs them whatever is wrong with that.
	Hooks []v1alpha3.Hook
	// NodeReady says that the Machine's own Node is Ready.
	NodeReady bool
	Observer  Observer
}

// Observer follows an operation, and may stop it by returning an error.
type Observer interface {
	// Installing is called before programs are fetched, once the host is known to be alive and to need them.
	Installing() error
	// Claiming is called before the first change to a host that has not joined.
	Claiming(ctx context.Context, pins v1alpha3.PinnedKeys) error
	// Progress must not block.
	Progress(Progress)
}

// Progress is how far an operation has come.
type Progress struct {
	Step     string
	Transfer *v1alpha3.Transfer
	Host     *v1alpha3.HostFacts
	// Log is the output so far, bounded and redacted.
	Log string
}

// Report is what an operation learned, whether or not it succeeded.
type Report struct {
	// LoggedIn says that Fingerprint and Pins are set.
	LoggedIn    bool
	Fingerprint string
	Pins        v1alpha3.PinnedKeys
	// Host is nil unless the host was read, and then the fields below mean nothing.
	Host *v1alpha3.HostFacts
	// Record is nil if the host holds nothing of this Machine's.
	Record *Record
	// KubeletStarted is by the host's clock.
	KubeletStarted time.Time
	// CertificateLost says that kubelet's client certificate has expired or is gone.
	CertificateLost bool
	// Registered says that kubelet got a new certificate during this operation.
	Registered bool
	Repairs    []string
	// Log is empty if nothing was run that changes the host.
	Log string
}

// MachineProvisioner runs operations on hosts. It is safe for concurrent use, one operation per Machine.
type MachineProvisioner struct {
	Config   config.Config
	Cluster  cluster.ClusterInfo
	Dialer   *reach.Dialer
	Store    *artifact.Store
	Tokens   *cluster.Tokens
	Versions *cluster.Versions
	// Kube reads the ConfigMaps of hooks.
	Kube kubernetes.Interface
}

// errRecordChanged means that something else, usually a job from an earlier visit, moved the host on.
var errRecordChanged = errors.New("the host's record keeps changing; is another controller at work on it?")

// Run logs in and carries out one operation.
func (p *MachineProvisioner) Run(ctx context.Context, op Operation, req Request) (Report, error) {
	conn, err := p.Dialer.Connect(ctx, req.Target)
	if err != nil {
		return Report{}, err
	}
	defer conn.Close()

	v := p.newVisit(conn, req)
	do := map[Operation]func(context.Context) error{
		Look: v.look, Join: v.join, Rejoin: v.rejoin, Stage: v.stage, Switch: v.switchOver,
		RollBack: v.rollBack, Restart: v.restart, Reboot: v.reboot, Reset: v.reset,
	}[op]
	for range 3 {
		if err = do(ctx); !errors.Is(err, errRecordChanged) {
			break
		}
	}
	if err != nil {
		err = v.hide.error(failure.ReasonOf(err, v1alpha3.ReasonStepFailed), err)
	}
	return v.report(err), err
}
