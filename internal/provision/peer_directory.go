package provision

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"

	"k8s.io/utils/clock"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/provision/peers"
	"unbounded-kube.io/machina/internal/provision/redact"
	"unbounded-kube.io/machina/internal/reach"
)

// maxGuesses is how many joined Machines one delivery considers.
const maxGuesses = 8

// Directory is what the cluster knows of other Machines.
type Directory interface {
	// Neighbours lists the working nodes that have an address in the subnet, and may be at the named Machine's site.
	Neighbours(ctx context.Context, machine string, subnet netip.Prefix) ([]Neighbour, error)
	// Target says how to log in to a Machine's host. It fails for one that must not be contacted as a peer.
	Target(ctx context.Context, machine string) (reach.Target, error)
}

// Neighbour is a Machine that has joined, as its status describes it.
type Neighbour struct {
	Machine, Architecture string
	Address               netip.Addr
	Release               v1alpha3.Release
}

// Peers is what all deliveries share when artifacts.delivery is Peer.
type Peers struct {
	directory Directory
	roster    *peers.Roster

	mu      sync.Mutex
	servers map[string]*peerServer // by Machine
}

// NewPeers returns one that has seen no host yet.
func NewPeers(directory Directory) *Peers {
	return &Peers{directory: directory, roster: peers.NewRoster(clock.RealClock{}), servers: map[string]*peerServer{}}
}

// guessPeers finds hosts that got their programs long ago, or from an earlier controller.
func (d *peerDelivery) guessPeers(ctx context.Context) {
	neighbours, err := d.Peers.directory.Neighbours(ctx, d.Owner.Name, d.host.Address.Masked())
	if err != nil {
		d.progress.note("not looking for peers among the Machines: " + redact.Word(err.Error()))
	}
	// At random, so that the same few do not serve everyone, or fail everyone.
	rand.Shuffle(len(neighbours), func(i, j int) { neighbours[i], neighbours[j] = neighbours[j], neighbours[i] })
	guesses := 0
	for _, n := range neighbours {
		refs := append(Refs(n.Release, n.Architecture), CrictlRef(n.Release, n.Architecture))
		var files []peers.File
		for f, p := range d.missing {
			if slices.Contains(refs, p.release.Ref) {
				files = append(files, f)
			}
		}
		if len(files) == 0 {
			continue
		}
		d.plan.Guess(peers.Host{Machine: n.Machine, Address: netip.PrefixFrom(n.Address, d.host.Address.Bits())}, files)
		// Those that have only some, such as an older node's containerd, must not crowd out one that has all.
		if len(files) == len(d.missing) {
			if guesses++; guesses == maxGuesses {
				return
			}
		}
	}
}
