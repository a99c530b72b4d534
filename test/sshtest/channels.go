package sshtest

import (
	"context"
	"io"
	"net"
	"net/netip"

	"golang.org/x/crypto/ssh"
)

func (s *Server) session(ctx context.Context, open ssh.NewChannel) {
	s.locked(func() { s.stats.Sessions++ })
	channel, requests, err := open.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		var exec struct{ Command string }
		ok := request.Type == "exec" && s.options.Exec != nil && ssh.Unmarshal(request.Payload, &exec) == nil
		_ = request.Reply(ok, nil)
		if ok {
			s.running.Go(func() { ssh.DiscardRequests(requests) })
			code := s.options.Exec(ctx, exec.Command, channel, channel, channel.Stderr())
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(code)}))
			return
		}
	}
}

func (s *Server) forward(ctx context.Context, open ssh.NewChannel) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	_ = ssh.Unmarshal(open.ExtraData(), &to) // a bad request has no loopback address
	ip, _ := netip.ParseAddr(to.Host)
	if !ip.IsLoopback() {
		_ = open.Reject(ssh.Prohibited, "only loopback addresses")
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(ip, uint16(to.Port)).String())
	if err != nil {
		_ = open.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	s.locked(func() { s.stats.Tunnels++ })
	channel, requests, err := open.Accept()
	if err != nil {
		return
	}
	s.running.Go(func() { ssh.DiscardRequests(requests) })
	s.running.Go(func() {
		defer channel.Close()
		_, _ = io.Copy(channel, conn)
	})
	_, _ = io.Copy(conn, channel)
}
