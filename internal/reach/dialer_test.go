package reach_test

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/metrics"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

func TestOneConnectionServesProbeLoginAndEveryScript(t *testing.T) {
	t.Parallel()
	host := server(t, sshtest.Options{Banner: "Authorised use only"})
	conn := mustConnect(t, machineAt(host.Addr()))
	for range 3 {
		output, _ := run(t, conn, "script,", "input")
		equal(t, "output", output, "script,input")
	}
	equal(t, "stats", host.Stats(), sshtest.Stats{Connections: 1, Open: 1, Logins: 1, Sessions: 1})
}

func TestAPasswordIsSentOnceWhicheverWayItIsAskedFor(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]sshtest.Options{
		"password":             {Password: password},
		"keyboard-interactive": {InteractivePassword: password},
		"both":                 {Password: password, InteractivePassword: password},
	} {
		t.Run(name, func(t *testing.T) {
			host := server(t, o)
			m := machineAt(host.Addr())
			m.Spec.SSH.PrivateKeyRef, m.Spec.SSH.TrustOnFirstUse = nil, true
			m.Spec.SSH.PasswordRef = &v1alpha3.SecretRef{Name: "wrong-password"}
			_, err := try(t, m)
			wantFailure(t, err, v1alpha3.ReasonAuthenticationFailed, "host "+host.Addr()+" refused the password for user root")
			equal(t, "passwords sent", host.Stats().Passwords, 1)

			m.Spec.SSH.PrivateKeyRef, m.Spec.SSH.PasswordRef.Name = keyRef("other-key"), "password"
			mustConnect(t, m)
		})
	}
}

func TestAPasswordForAServerThatTakesOnlyKeysIsNamed(t *testing.T) {
	t.Parallel()
	m := machineAt(server(t, sshtest.Options{}).Addr())
	m.Spec.SSH.PrivateKeyRef, m.Spec.SSH.PasswordRef, m.Spec.SSH.TrustOnFirstUse = nil, &v1alpha3.SecretRef{Name: "password"}, true
	_, err := try(t, m)
	wantFailure(t, err, v1alpha3.ReasonAuthenticationFailed, "it takes: publickey")
}

func TestUnreachableHostsAreNamedTheSameEachTime(t *testing.T) {
	t.Parallel()
	says := func(words string, then func(net.Conn)) string {
		return listen(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, words)
			then(conn)
		})
	}
	hangUp := func(net.Conn) {}
	// It hangs up when it is offered a key.
	quitter := listen(t, func(conn net.Conn) {
		config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
			return nil, conn.Close()
		}}
		config.AddHostKey(otherKey)
		_, _, _, _ = ssh.NewServerConn(conn, config)
	})
	bastion := server(t, sshtest.Options{Forwarding: true})
	quick := time.Second
	for name, c := range map[string]struct {
		address, want string
		options       reach.Options
	}{
		"refuses":               {address: refusing(t), want: "onnection refused"},
		"closes at once":        {address: listen(t, hangUp), want: "closes the connection"},
		"turns clients away":    {address: says("Not allowed at this time\r\n", hangUp), want: "MaxStartups"},
		"closes while checking": {address: quitter, want: "closes the connection"},
		"sends junk":            {address: says("SSH-2.0-x\r\n\xff\xff\xff\xff\xff\xff\xff\xff", silent), want: "does not speak SSH"},
		"says nothing":          {listen(t, silent), "within 1s", reach.Options{ProbeTimeout: quick}},
		"stalls after greeting": {says("SSH-2.0-x\r\n", silent), "within 1s", reach.Options{ConnectTimeout: quick}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := dialer(t, c.options)
			_, errs := connectAll(t, d, usualSecrets, 5, func(int) *v1alpha3.Machine { return machineAt(c.address) })
			wantFailure(t, errs[0], v1alpha3.ReasonUnreachable, "host "+c.address, c.want)
			for _, err := range errs {
				equal(t, "message", err.Error(), errs[0].Error())
			}
			_, err := connect(t.Context(), d, machineAt(c.address, bastion.Addr()), usualSecrets)
			wantFailure(t, err, v1alpha3.ReasonUnreachable, "bastion "+bastion.Addr(), c.want)
		})
	}
}

func TestDeadHostsDoNotHoldUpAGoodOne(t *testing.T) {
	const dead = 1100 // more than may log in at once
	var waiting atomic.Int32
	address := listen(t, func(net.Conn) {
		waiting.Add(1)
		<-t.Context().Done()
	})
	d := dialer(t, reach.Options{ProbeTimeout: time.Hour, ConnectTimeout: time.Hour})
	ended := make(chan []error)
	go func() {
		_, errs := connectAll(t, d, usualSecrets, dead, func(int) *v1alpha3.Machine { return machineAt(address) })
		ended <- errs
	}()
	expect.Eventually(t, "all dead hosts are being probed", func() bool { return waiting.Load() == dead })
	_, err := connect(t.Context(), d, machineAt(server(t, sshtest.Options{}).Addr()), usualSecrets)
	expect.NoError(t, err)

	d.Close()
	for _, err := range <-ended {
		if err == nil {
			t.Fatal("connected to a dead host")
		}
	}
}

func TestEveryWayOfEndingReallyCloses(t *testing.T) {
	cause := errors.New("enough")
	for _, way := range []string{"Connect's context", "Run's context", "Conn.Close", "Dialer.Close"} {
		t.Run(way, func(t *testing.T) {
			host := server(t, sshtest.Options{Exec: hanging()})
			bastion := server(t, sshtest.Options{Forwarding: true})
			before := goleak.IgnoreCurrent()
			open := func(to string) float64 { return testutil.ToFloat64(metrics.SSHConnections.WithLabelValues(to)) }
			expect.Eventually(t, "nothing is counted yet", func() bool { return open("host")+open("bastion") == 0 })

			d := dialer(t, reach.Options{})
			d.Hurry(time.Second, 200*time.Millisecond, time.Hour)
			connectCtx, cancelConnect := context.WithCancelCause(t.Context())
			runCtx, cancelRun := context.WithCancelCause(t.Context())
			defer cancelConnect(nil)
			defer cancelRun(nil)
			conn, err := connect(connectCtx, d, machineAt(host.Addr(), bastion.Addr()), usualSecrets)
			expect.NoError(t, err)
			expect.Eventually(t, "both are counted", func() bool { return open("host") == 1 && open("bastion") == 1 })

			end := map[string]func(){
				"Connect's context": func() { cancelConnect(cause) },
				"Run's context":     func() { cancelRun(cause) },
				"Conn.Close":        func() { conn.Close() },
				"Dialer.Close":      d.Close,
			}[way]
			_, err = conn.Run(runCtx, reach.Command{Input: zeros{}, InputSize: 1 << 30, Output: onOutput(end)})
			if byContext := connectCtx.Err() != nil || runCtx.Err() != nil; err == nil || errors.Is(err, cause) != byContext {
				t.Errorf("Run returned %v", err)
			}
			expect.Eventually(t, "all is closed", func() bool {
				return host.Stats().Open+bastion.Stats().Open+d.Remembered() == 0 && open("host")+open("bastion") == 0
			})
			goleak.VerifyNone(t, before)
		})
	}
}

// hanging is a shell whose scripts print a word and never end.
func hanging() sshtest.ExecFunc {
	return sshtest.ShellContext(func(ctx context.Context, _ string, _ io.Reader, output io.Writer) int {
		_, _ = io.WriteString(output, "working")
		<-ctx.Done()
		return 0
	})
}

func onOutput(do func()) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		do()
		return len(p), nil
	})
}
