// Package sshtest is an SSH server for tests. It listens on loopback and forwards only to loopback.
package sshtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// ExecFunc runs the command of a session and returns its exit code. The context ends with the connection.
type ExecFunc func(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) int

// Options say how a Server behaves.
type Options struct {
	// Listener is served and closed by the Server. Default: a free port of 127.0.0.1.
	Listener net.Listener
	// HostKeys may be keys and certificates. Default: a new Ed25519 key.
	HostKeys []ssh.Signer
	// Banner is sent before the login.
	Banner string

	// User is the only one who may log in. Default: anyone.
	User string
	// AuthorizedKeys may log in.
	AuthorizedKeys []ssh.PublicKey
	// UserAuthority signs certificates that may log in.
	UserAuthority ssh.PublicKey
	// Password is accepted by the method "password".
	Password string
	// InteractivePassword is accepted by the method "keyboard-interactive".
	InteractivePassword string

	// LoginDelay is how long each login takes.
	LoginDelay time.Duration
	// MaxStartups, if set, is how many connections may be logging in. Others are turned away as sshd does it.
	MaxStartups int
	// Forwarding makes the server a bastion.
	Forwarding bool
	// Exec runs commands, usually Shell(…). Default: commands are refused.
	Exec ExecFunc
}

// Stats count what a Server has seen.
type Stats struct {
	Connections int // accepted
	Open        int // of those, not yet closed
	TurnedAway  int // because of MaxStartups
	Logins      int // that succeeded
	Refusals    int // of a key or a password
	Passwords   int // received, right or wrong
	Sessions    int
	Tunnels     int
}

// Server is a running SSH server.
type Server struct {
	options Options
	config  *ssh.ServerConfig
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	stats    Stats
	startups int
	conns    map[net.Conn]struct{}
}

// Start starts a Server that ends with the test.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	s, err := Listen(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Listen starts a Server, which must be closed.
func Listen(o Options) (*Server, error) {
	if o.Listener == nil {
		var err error
		if o.Listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	if len(o.HostKeys) == 0 {
		o.HostKeys = []ssh.Signer{NewKey()}
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{options: o, stop: stop, conns: map[net.Conn]struct{}{}}
	s.config = s.serverConfig()
	s.running.Go(func() {
		for {
			conn, err := o.Listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(ctx, conn) })
		}
	})
	return s, nil
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return s.options.Listener.Addr().String() }

// HostKey returns the first host key, as an entry of hostKeys.
func (s *Server) HostKey() string { return KeyText(s.options.HostKeys[0].PublicKey()) }

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Disconnect cuts the open connections. New ones are served as before.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		conn.Close()
	}
}

// Close stops the server, and waits for its commands to return.
func (s *Server) Close() {
	s.options.Listener.Close()
	s.stop()
	s.running.Wait()
}

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Server) serverConfig() *ssh.ServerConfig {
	o := s.options
	verdict := func(c ssh.ConnMetadata, right bool) (*ssh.Permissions, error) {
		if right && (o.User == "" || o.User == c.User()) {
			return &ssh.Permissions{}, nil
		}
		s.locked(func() { s.stats.Refusals++ })
		return nil, errors.New("refused")
	}
	config := &ssh.ServerConfig{BannerCallback: func(ssh.ConnMetadata) string { return o.Banner }}
	for _, key := range o.HostKeys {
		config.AddHostKey(key)
	}
	config.PublicKeyCallback = func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if cert, ok := key.(*ssh.Certificate); ok && o.UserAuthority != nil {
			return verdict(c, sameKey(cert.SignatureKey, o.UserAuthority) && new(ssh.CertChecker).CheckCert(c.User(), cert) == nil)
		}
		return verdict(c, slices.ContainsFunc(o.AuthorizedKeys, func(k ssh.PublicKey) bool { return sameKey(k, key) }))
	}
	if o.Password != "" {
		config.PasswordCallback = func(c ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			s.locked(func() { s.stats.Passwords++ })
			return verdict(c, string(password) == o.Password)
		}
	}
	if o.InteractivePassword != "" {
		config.KeyboardInteractiveCallback = func(c ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			if err != nil {
				return nil, err
			}
			s.locked(func() { s.stats.Passwords++ })
			return verdict(c, answers[0] == o.InteractivePassword)
		}
	}
	return config
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	var full bool
	s.locked(func() {
		s.stats.Connections++
		s.stats.Open++
		s.conns[conn] = struct{}{}
		if full = s.options.MaxStartups > 0 && s.startups >= s.options.MaxStartups; full {
			s.stats.TurnedAway++
		} else {
			s.startups++
		}
	})
	defer s.locked(func() {
		s.stats.Open--
		delete(s.conns, conn)
	})
	if full {
		_, _ = io.WriteString(conn, "Exceeded MaxStartups\r\n")
		return
	}

	// The counts change before the client hears the outcome, so that a test never sees them lag.
	started := sync.OnceFunc(func() { s.locked(func() { s.startups-- }) })
	defer started()
	config := *s.config
	config.AuthLogCallback = func(_ ssh.ConnMetadata, method string, err error) {
		if method == "none" {
			select {
			case <-time.After(s.options.LoginDelay):
			case <-ctx.Done():
			}
		} else if err == nil {
			started()
			s.locked(func() { s.stats.Logins++ })
		}
	}
	_, channels, requests, err := ssh.NewServerConn(conn, &config)
	if err != nil {
		return
	}
	s.running.Go(func() { ssh.DiscardRequests(requests) })
	for channel := range channels {
		switch kind := channel.ChannelType(); {
		case kind == "session":
			s.running.Go(func() { s.session(ctx, channel) })
		case kind == "direct-tcpip" && s.options.Forwarding:
			s.running.Go(func() { s.forward(ctx, channel) })
		default:
			_ = channel.Reject(ssh.Prohibited, "open failed")
		}
	}
}
