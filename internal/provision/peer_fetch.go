package provision

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision/peers"
	"unbounded-kube.io/machina/internal/provision/redact"
	"unbounded-kube.io/machina/internal/provision/reply"
	"unbounded-kube.io/machina/internal/reach"
)

// peerTroubles explains what peer.sh can find.
var peerTroubles = map[string]string{
	"unreachable": "it cannot be reached on artifacts.peerPort",
	"slow":        "it stopped sending, or is too slow",
	"short":       "it sent too little",
	"wrong":       "it sent a file with the wrong checksum",
}

// fetchFromPeer fails only for trouble with the receiver's own host. Trouble with the peer is noted, and the plan goes on.
func (d *peerDelivery) fetchFromPeer(ctx context.Context, step peers.Step) error {
	outcome, trouble := peers.NotServed, ""
	defer func() { d.plan.Fetched(step, outcome) }()

	// It is asked for each time, since the Machine may have been paused meanwhile.
	target, err := d.Peers.directory.Target(ctx, step.Peer.Machine)
	var offered []peers.File
	if err != nil {
		outcome, trouble = peers.Excused, redact.Word(err.Error())
	} else if offered, err = d.getOffer(ctx, step, target); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		outcome, trouble = peers.Unusable, redact.Word(err.Error())
	} else if len(offered) == 0 {
		trouble = "it lacks the programs, or is at another site"
	} else if trouble, err = d.receive(ctx, step.Peer, offered); err != nil {
		return err
	}
	if trouble == "" {
		outcome = peers.Served
		return nil
	}
	d.progress.note("not using the peer " + step.Peer.Machine + ": " + trouble)
	d.leaveSource()
	return nil
}

// getOffer has the peer listen, and returns the files that it will send to this host, in order.
func (d *peerDelivery) getOffer(ctx context.Context, step peers.Step, target reach.Target) (offered []peers.File, err error) {
	if d.source == nil || d.source.machine != step.Peer.Machine {
		d.leaveSource()
		d.source = d.useServer(step.Peer, target)
	}
	if err := d.source.await(ctx); err != nil {
		return nil, err
	}
	peer := step.Peer
	if peer.Router = d.source.router; !d.host.MayShareSite(peer) {
		d.plan.Learn(step, peer.Router, nil)
		return nil, nil
	}
	paths, err := d.source.offer(d.connectsFrom(), step.Files)
	if err != nil {
		return nil, err
	}
	var lacks []peers.File
	for _, f := range step.Files {
		if slices.Contains(paths, f.Path) {
			offered = append(offered, f)
		} else {
			lacks = append(lacks, f)
		}
	}
	d.plan.Learn(step, peer.Router, lacks)
	return offered, nil
}

// connectsFrom is, for IPv4, the host's first address on the subnet, which need not be the node's.
func (d *peerDelivery) connectsFrom() netip.Addr {
	for _, a := range d.facts.Addresses {
		if a.Prefix.Masked() == d.host.Address.Masked() && a.IP.Is4() {
			return a.IP
		}
	}
	return d.host.Address.Addr()
}

// receive has the host fetch the files. It says what was wrong with the peer, unless all of them arrived.
func (d *peerDelivery) receive(ctx context.Context, peer peers.Host, files []peers.File) (trouble string, err error) {
	var sizes, args []string
	for _, f := range files {
		sizes, args = append(sizes, fmt.Sprint(f.Size)), append(args, f.Path, f.SHA256, fmt.Sprint(f.Size))
	}
	s := d.script("deliver", "deliver", "peer").call("begin_delivery").call("fetch_from_peer",
		append([]string{peer.Address.Addr().String(), fmt.Sprint(d.Config.Artifacts.PeerPort), strings.Join(sizes, " ")}, args...)...)

	// The script ends a transfer that is too slow, so this is only for a host that hangs.
	limit := d.Config.ProvisioningTimeout + time.Duration(peers.SizeOf(files)>>20)*time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut("deliver", limit, ""))
	defer cancel()
	out := &reply.Replies{}
	if err = d.exchange(ctx, "deliver", reach.Command{Script: s.String()}, out); err != nil && failure.ReasonOf(err, "") != v1alpha3.ReasonStepFailed {
		return "", err
	}
	var got []peers.File
	for _, f := range files {
		if slices.Contains(out.All("placed"), f.Path) {
			got = append(got, f)
			d.plan.Placed(f)
			delete(d.missing, f)
		}
	}
	if len(got) > 0 {
		d.progress.note(fmt.Sprintf("got %.1f MiB from the peer %s", float64(peers.SizeOf(got))/(1<<20), peer.Machine))
	}
	switch found := out.All("peer_trouble"); {
	case len(got) == len(files):
		return "", nil
	case len(found) > 0 && peerTroubles[found[0]] != "":
		return peerTroubles[found[0]], nil
	}
	// If the host's own disk is to blame, the push will fail too, and say so.
	return "the host could not store what it sent", nil
}

func (d *peerDelivery) leaveSource() {
	if d.source != nil {
		go d.source.leave(d.connectsFrom())
		d.source = nil
	}
}
