package reach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

const (
	maxTunnels   = 128 // on one connection, all of which share its bandwidth and its fate
	maxTransfers = 8   // through one bastion
	idleTimeout  = 3 * time.Second
	// refusedBackoff stays clear of fail2ban's five failures in ten minutes.
	refusedBackoff = 3 * time.Minute
	// untrustedBackoff stays clear of sshd's penalty for clients that look at its key and leave.
	untrustedBackoff = 5 * time.Second
)

// pool shares connections to bastions among the hosts behind them.
type pool struct {
	ctx     context.Context
	login   func(ctx context.Context, h hop, via *shared) (*link, error)
	idle    time.Duration
	backoff time.Duration

	mu       sync.Mutex
	bastions map[string]*bastion // by ids.server
	links    map[string][]*shared
	attempts map[string]*attempt
	holds    map[string]hold
}

// ids say what two chains of hops have in common.
type ids struct {
	server  string // they end at the same server, by the same way
	account string // and log in to it with the same user and credential
	chain   string // and agree on every hop in credential and trust, so that one connection serves both
}

func idsOf(hops []hop) ids {
	var id ids
	for _, h := range hops {
		id.server = digest(id.server, h.address)
		id.account = digest(id.server, h.user, h.password)
		for _, signer := range h.signers {
			id.account = digest(id.account, string(signer.PublicKey().Marshal()))
		}
		id.chain = digest(id.chain, id.account, fmt.Sprint(h.trusted, h.declared, h.firstUse))
	}
	return id
}

// bastion is what all connections to one server have in common. It is kept while there is one, or an attempt.
type bastion struct {
	users     int
	gate      *semaphore.Weighted // one login at a time, which is under any MaxStartups
	transfers *semaphore.Weighted

	// The last dial that found the server unreachable, guarded by gate.
	down   error
	downAt time.Time
}

// shared is one connection to a bastion.
type shared struct {
	*link
	pool    *pool
	bastion *bastion
	via     *shared // the bastion before this one, or nil

	tunnels int
	idle    *time.Timer
}

// attempt is one login that several callers wait for.
type attempt struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	made    *shared
	err     error
}

// hold is an error that is repeated for a while instead of trying again.
type hold struct {
	err   error
	until time.Time
}

func newPool(ctx context.Context, login func(context.Context, hop, *shared) (*link, error)) *pool {
	return &pool{
		ctx: ctx, login: login, idle: idleTimeout, backoff: refusedBackoff,
		bastions: map[string]*bastion{}, links: map[string][]*shared{},
		attempts: map[string]*attempt{}, holds: map[string]hold{},
	}
}

// acquire reserves room for one tunnel from the last of the hops, until release. With no hops it returns nil.
func (p *pool) acquire(ctx context.Context, hops []hop) (*shared, error) {
	if len(hops) == 0 {
		return nil, nil
	}
	id := idsOf(hops)
	p.mu.Lock()
	defer p.mu.Unlock()
	for ctx.Err() == nil {
		for _, s := range p.links[id.chain] {
			if s.tunnels < maxTunnels && s.ctx.Err() == nil {
				s.tunnels++
				return s, nil
			}
		}
		if err := p.held(id); err != nil {
			return nil, err
		}
		if err := p.await(ctx, hops, id); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

// await joins the attempt to make another connection, or starts it. It lets go of p.mu while it waits.
func (p *pool) await(ctx context.Context, hops []hop, id ids) error {
	a := p.attempts[id.chain]
	if a == nil {
		a = p.start(hops, id)
	}
	a.waiters++
	p.mu.Unlock()
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if a.waiters--; a.waiters == 0 && p.attempts[id.chain] == a {
		delete(p.attempts, id.chain)
		a.cancel()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if a.err == nil && a.made.ctx.Err() != nil {
		// Trying again would hammer a bastion that hangs up after every login.
		return failure.Errorf(v1alpha3.ReasonUnreachable, "%w", context.Cause(a.made.ctx))
	}
	return a.err
}

// start makes a connection in the background, since it must outlive the caller that happened to come first.
func (p *pool) start(hops []hop, id ids) *attempt {
	b := p.bastions[id.server]
	if b == nil {
		b = &bastion{gate: semaphore.NewWeighted(1), transfers: semaphore.NewWeighted(maxTransfers)}
		p.bastions[id.server] = b
	}
	b.users++
	ctx, cancel := context.WithCancel(p.ctx)
	a := &attempt{cancel: cancel, done: make(chan struct{})}
	p.attempts[id.chain] = a

	go func() {
		defer cancel()
		s, err := p.dial(ctx, hops, id, b)
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.attempts[id.chain] == a {
			delete(p.attempts, id.chain)
		}
		a.made, a.err = s, err
		close(a.done)
		if err == nil {
			p.serve(s, id)
		}
		if b.users--; b.users == 0 {
			delete(p.bastions, id.server)
		}
	}()
	return a
}

func (p *pool) dial(ctx context.Context, hops []hop, id ids, b *bastion) (s *shared, err error) {
	began := time.Now()
	via, err := p.acquire(ctx, hops[:len(hops)-1])
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			via.release()
		}
	}()
	if err := b.gate.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	defer b.gate.Release(1)

	// What happened to those ahead at the gate need not be found out again.
	if b.downAt.After(began) {
		return nil, b.down
	}
	p.mu.Lock()
	err = p.held(id)
	p.mu.Unlock()
	if err != nil {
		return nil, err
	}

	l, err := p.login(ctx, hops[len(hops)-1], via)
	if err == nil {
		return &shared{link: l, pool: p, bastion: b, via: via}, nil
	}
	if _, untrusted := errors.AsType[*KeyError](err); untrusted {
		p.hold(id.chain, err, untrustedBackoff)
	}
	switch failure.ReasonOf(err, "") {
	case v1alpha3.ReasonAuthenticationFailed:
		p.hold(id.account, err, p.backoff)
	case v1alpha3.ReasonUnreachable:
		b.down, b.downAt = err, time.Now()
	}
	return nil, err
}

// serve offers a connection to others until it ends. It lets go of p.mu while it waits for that.
func (p *pool) serve(s *shared, id ids) {
	p.links[id.chain] = append(p.links[id.chain], s)
	s.idle = time.AfterFunc(p.idle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.tunnels == 0 {
			s.cancel(errClosed)
		}
	})
	p.mu.Unlock()
	<-s.ctx.Done()
	s.via.release()
	p.mu.Lock()
	s.idle.Stop()
	p.links[id.chain] = slices.DeleteFunc(p.links[id.chain], func(other *shared) bool { return other == s })
	if len(p.links[id.chain]) == 0 {
		delete(p.links, id.chain)
	}
}

func (p *pool) hold(key string, err error, d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(p.holds, func(_ string, h hold) bool { return now.After(h.until) })
	p.holds[key] = hold{err: err, until: now.Add(d)}
}

func (p *pool) held(id ids) error {
	for _, key := range []string{id.chain, id.account} {
		if h := p.holds[key]; time.Now().Before(h.until) {
			return h.err
		}
	}
	return nil
}

// release gives back what acquire reserved.
func (s *shared) release() {
	if s == nil {
		return
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.tunnels--; s.tunnels == 0 && s.ctx.Err() == nil {
		s.idle.Reset(s.pool.idle)
	}
}
