package provision

import (
	"context"
	"slices"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/hostrecord"
	"unbounded-kube.io/machina/internal/provision/preflight"
)

// Assessment is what a join would find on a host, and what it would change.
type Assessment struct {
	Host        v1alpha3.HostFacts `json:"host"`
	Fingerprint string             `json:"fingerprint"`
	// Owner is the Machine of this cluster that has the host already.
	Owner string `json:"owner,omitempty"`
	// Node is the one of this cluster that the host is already, if another tool made it that.
	Node     string              `json:"node,omitempty"`
	Findings []preflight.Finding `json:"findings"`
	NodeIP   string              `json:"nodeIP,omitempty"`
	// Programs are the folders that would be filled, and Files the files that would be written.
	Programs []string `json:"programs"`
	Files    []string `json:"files"`
}

// Check runs the preflight checks and fetches the release, and changes nothing on the host.
// It uses only Config, Cluster, Dialer and Store, and no Observer.
func (p *MachineProvisioner) Check(ctx context.Context, req Request, g *goal.Goal) (Assessment, error) {
	conn, err := p.Dialer.Connect(ctx, req.Target)
	if err != nil {
		return Assessment{}, err
	}
	defer conn.Close()

	v := p.newSession(conn, req)
	v.goal = g
	var a Assessment
	if err := v.inspect(ctx, "preflight"); err != nil {
		record, _ := hostrecord.Parse(v.recordText) // nil, unless the error was about its owner
		if record == nil || !record.Cluster.Same(hostrecord.IDOf(p.Cluster)) {
			return a, err
		}
		v.record = record
	}
	if v.record != nil {
		a.Owner = v.record.Machine
	}
	a.Host, a.Fingerprint, a.Findings = *v.hostFacts(), conn.Fingerprint(), v.preflight().Findings()
	a.NodeIP, _ = v.facts.ChooseAddress(v.goal.NodeIP, "") // among the findings
	if v.record == nil && v.facts.Has("other_kubelet_runs") {
		a.Node = v.nodeOfThisCluster()
	}
	wouldFetch := a.Owner == "" && !slices.ContainsFunc(a.Findings, preflight.Finding.Stops)
	for _, ref := range Refs(v.goal.Release, v.facts.Arch) {
		if wouldFetch {
			if _, err := p.Store.Get(ctx, ref); err != nil {
				return a, err
			}
		}
		a.Programs = append(a.Programs, releaseDir(ref))
	}
	a.Files = v.node(a.NodeIP, "").Paths()
	return a, nil
}
