package provision

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision/peers"
	"unbounded-kube.io/machina/internal/provision/redact"
	"unbounded-kube.io/machina/internal/provision/reply"
	"unbounded-kube.io/machina/internal/reach"
)

// peerTimeout is for the login to a peer, and for each command there. A good host is waiting meanwhile.
const peerTimeout = 10 * time.Second

var errPeerTimeout = fmt.Errorf("it did not answer within %s", peerTimeout)

// peerServer is a login to a peer, which listens for as long as that lasts. All its receivers share it.
// It is apart from the peer's own operation, so that neither can hold up or end the other.
type peerServer struct {
	owner   *Peers
	machine string
	users   int // guarded by the owner's mu

	ctx context.Context
	end context.CancelCauseFunc

	// ready is closed when the fields below it are set, or ctx has ended.
	ready  chan struct{}
	conn   *reach.Conn
	router string
}

// useServer returns the peer's server, which it starts if need be. Call leave when done with it.
func (p *MachineProvisioner) useServer(peer peers.Host, target reach.Target) *peerServer {
	p.Peers.mu.Lock()
	defer p.Peers.mu.Unlock()
	s := p.Peers.servers[peer.Machine]
	if s == nil || s.ctx.Err() != nil {
		s = &peerServer{owner: p.Peers, machine: peer.Machine, ready: make(chan struct{})}
		// It outlives the receiver that happened to come first. Closing the Dialer ends it too.
		s.ctx, s.end = context.WithCancelCause(context.Background())
		p.Peers.servers[peer.Machine] = s
		go func() {
			defer close(s.ready)
			if err := s.start(p.Dialer, target, netip.AddrPortFrom(peer.Address.Addr(), p.Config.Artifacts.PeerPort)); err != nil {
				s.end(err)
			}
		}()
	}
	s.users++
	return s
}

func (s *peerServer) start(dialer *reach.Dialer, target reach.Target, address netip.AddrPort) (err error) {
	// Connect's context is that of the whole connection, and so cannot have the deadline.
	timer := time.AfterFunc(peerTimeout, func() { s.end(errPeerTimeout) })
	s.conn, err = dialer.Connect(s.ctx, target)
	if timer.Stop(); err != nil {
		// The rest may quote the host, and is for its own Machine's status.
		return fmt.Errorf("machina cannot log in to it (%s)", failure.ReasonOf(err, v1alpha3.ReasonUnreachable))
	}
	out, err := s.run(newScript("serve", "site", "serve").call("site", address.Addr().String()).call("start_serving", address.String()))
	s.router = redact.Word(out.Last("router"))
	return err
}

func (s *peerServer) await(ctx context.Context) error {
	select {
	case <-s.ready:
		return context.Cause(s.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// run keeps what the peer prints out of its error, which goes into another Machine's log.
func (s *peerServer) run(script *script) (*reply.Replies, error) {
	ctx, cancel := context.WithTimeoutCause(s.ctx, peerTimeout, errPeerTimeout)
	defer cancel()
	out := &reply.Replies{}
	code, err := s.conn.Run(ctx, reach.Command{Script: script.String(), Output: out})
	if out.EndLine(); err == nil && code != 0 {
		err = errors.New("it cannot serve; see whether artifacts.peerPort is free there, and journalctl -u 'machina-peer*'")
	}
	if err != nil {
		s.end(err)
	}
	return out, err
}

// offer replaces what the receiver may fetch. It returns the paths of those files that the peer has.
func (s *peerServer) offer(receiver netip.Addr, files []peers.File) ([]string, error) {
	args := []string{receiver.String()}
	for _, f := range files {
		args = append(args, f.Path, f.SHA256)
	}
	out, err := s.run(newScript("serve", "serve").call("offer_programs", args...))
	return out.All("offered"), err
}

// leave withdraws the receiver's offer. The last to leave ends the login, and with it the server.
func (s *peerServer) leave(receiver netip.Addr) {
	s.owner.mu.Lock()
	s.users--
	isLast := s.users == 0
	if isLast && s.owner.servers[s.machine] == s {
		delete(s.owner.servers, s.machine)
	}
	s.owner.mu.Unlock()
	if isLast {
		s.end(nil)
	} else if s.await(s.ctx) == nil {
		_, _ = s.run(newScript("serve", "serve").call("withdraw_offer", receiver.String())) // a failure ends the server
	}
}
