package provision

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"unbounded-kube.io/machina/internal/provision/peers"
	"unbounded-kube.io/machina/internal/provision/redact"
	"unbounded-kube.io/machina/internal/provision/reply"
	"unbounded-kube.io/machina/internal/reach"
)

const (
	// probeSize is enough to time a link, and little enough not to burden a thin one.
	probeSize = 1 << 20
	// keepSourceFor is how long a peer goes on listening for a host that waits for more of its programs.
	keepSourceFor = 30 * time.Second
)

// peerDelivery gets one host its programs from its neighbours, and from the controller what they cannot give.
type peerDelivery struct {
	*session
	plan    *peers.Delivery
	host    peers.Host
	missing map[peers.File]program
	// source is the peer that was last fetched from, which goes on listening until it is let go.
	source *peerServer
}

func (p program) file() peers.File { return peers.File{Path: p.path(), SHA256: p.SHA256, Size: p.Size} }

// deliverByPeers runs s, and puts the missing ones among the programs on the host.
func (v *session) deliverByPeers(ctx context.Context, s *script, programs, missing []program) error {
	if _, err := v.run(ctx, s); err != nil {
		return err
	}
	host, canFetch, err := v.findSite(ctx)
	if err != nil {
		return err
	} else if !canFetch {
		v.progress.note("using no peers, for which a host needs bash and a subnet")
		return v.push(ctx, &transfer{session: v}, missing)
	}
	d := &peerDelivery{session: v, host: host, missing: map[peers.File]program{}}
	for _, p := range missing {
		d.missing[p.file()] = p
	}
	var has []peers.File
	for _, p := range programs {
		if _, lacks := d.missing[p.file()]; !lacks {
			has = append(has, p.file())
		}
	}
	d.plan = v.Peers.roster.Begin(host, has, v.Config.ProvisioningTimeout)
	defer func() {
		d.plan.End(len(d.missing) == 0)
		d.leaveSource()
	}()
	return d.follow(ctx)
}

// findSite goes by the node's address. Others, such as that of Docker's bridge, are on subnets that every host has.
func (v *session) findSite(ctx context.Context) (host peers.Host, canFetch bool, err error) {
	own, _, _ := strings.Cut(v.record.Applied.Address, ",")
	for _, a := range v.facts.Addresses {
		if a.Prefix.Addr().String() == own && !a.Prefix.IsSingleIP() {
			host = peers.Host{Machine: v.Owner.Name, Address: a.Prefix}
		}
	}
	if !host.Address.IsValid() {
		return host, false, nil
	}
	out, err := v.run(ctx, newScript("deliver", "site").call("site", own))
	host.Router = redact.Word(out.Last("router"))
	return host, out.Has("bash"), err
}

func (d *peerDelivery) follow(ctx context.Context) (err error) {
	guessed, awaited := false, ""
	var fetchedAt time.Time
	for len(d.missing) > 0 && err == nil {
		missing := slices.SortedFunc(maps.Keys(d.missing), func(a, b peers.File) int { return strings.Compare(a.Path, b.Path) })
		if !guessed && d.plan.NeedsPush(missing) {
			guessed = true
			d.guessPeers(ctx)
		}
		switch step := d.plan.Next(missing); step.Action {
		case peers.Push:
			err = d.pushFirstCopy(ctx, step.Files)
		case peers.Fetch:
			err = d.fetchFromPeer(ctx, step)
			fetchedAt = time.Now()
		case peers.Probe:
			err = d.probe(ctx, step)
		case peers.Wait:
			if time.Since(fetchedAt) > keepSourceFor {
				d.leaveSource()
			}
			if name := step.Peer.Machine; name != "" && name != awaited {
				awaited = name
				d.progress.note("waiting for " + name + ", which is being sent the same programs")
			}
			select {
			case <-step.Changed:
			case <-time.After(peers.LookEvery):
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
	}
	return err
}

func (d *peerDelivery) pushFirstCopy(ctx context.Context, files []peers.File) error {
	d.leaveSource()
	var programs []program
	for _, f := range files {
		programs = append(programs, d.missing[f])
	}
	if err := d.push(ctx, &transfer{session: d.session, awaited: d.plan}, programs); err != nil {
		return err
	}
	for _, f := range files {
		d.plan.Placed(f)
		delete(d.missing, f)
	}
	return nil
}

// probe sends bytes that the host discards.
func (d *peerDelivery) probe(ctx context.Context, step peers.Step) error {
	limit := d.Config.ProvisioningTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut("deliver", limit, ""))
	defer cancel()
	began := time.Now()
	if err := d.exchange(ctx, "deliver", reach.Command{Script: newScript("deliver").String(), Input: rand.Reader, InputSize: probeSize}, &reply.Replies{}); err != nil {
		return err
	}
	if d.plan.Probed(step, probeSize/time.Since(began).Seconds()) {
		d.progress.note("not waiting for " + step.Peer.Machine + ", whose link is much slower")
	}
	return nil
}
