package reach_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

func TestManyHostsShareAFewLoginsToABastion(t *testing.T) {
	host := server(t, sshtest.Options{})
	bastion := server(t, sshtest.Options{Forwarding: true, MaxStartups: 1, LoginDelay: 100 * time.Millisecond})
	d := dialer(t, reach.Options{ProbeTimeout: time.Minute, ConnectTimeout: time.Minute})
	d.Hurry(time.Minute, time.Second, time.Hour)
	conns, errs := connectAll(t, d, usualSecrets, 200, func(i int) *v1alpha3.Machine {
		m := machineAt(host.Addr(), bastion.Addr())
		if i < 30 {
			m.Spec.SSH.Bastion.HostKeys = []string{bastion.HostKey()}
		}
		return m
	})
	expect.NoError(t, errors.Join(errs...))
	// One for the 30 with hostKeys, and two for the 170 without.
	equal(t, "stats", bastion.Stats(), sshtest.Stats{Connections: 3, Open: 3, Logins: 3, Tunnels: 200})

	for _, conn := range conns {
		conn.Close()
	}
	expect.Eventually(t, "idle connections are closed and forgotten", func() bool { return bastion.Stats().Open+d.Remembered() == 0 })
}

func TestARefusedCredentialBacksOffOncePerBastion(t *testing.T) {
	t.Parallel()
	host := server(t, sshtest.Options{})
	bastion := server(t, sshtest.Options{Forwarding: true})
	machine := func(i int) *v1alpha3.Machine {
		m := machineAt(host.Addr(), bastion.Addr())
		m.Spec.SSH.Bastion.PrivateKeyRef = keyRef("other-key")
		if i%2 == 0 {
			m.Spec.SSH.Bastion.HostKeys = []string{bastion.HostKey()}
		}
		return m
	}
	d := dialer(t, reach.Options{})
	for range 2 {
		_, errs := connectAll(t, d, usualSecrets, 50, machine)
		for _, err := range errs {
			wantFailure(t, err, v1alpha3.ReasonAuthenticationFailed, "bastion "+bastion.Addr(), fingerprint(otherKey))
		}
	}
	equal(t, "connections", bastion.Stats().Connections, 1)

	corrected := secrets{"key": usualSecrets["key"], "other-key": usualSecrets["key"]}
	_, err := connect(t.Context(), d, machine(0), corrected)
	expect.NoError(t, err)

	d = dialer(t, reach.Options{})
	d.Hurry(time.Minute, time.Hour, 50*time.Millisecond)
	expect.Eventually(t, "it is tried again after the back-off", func() bool {
		_, _ = connect(t.Context(), d, machine(0), usualSecrets)
		return bastion.Stats().Refusals >= 3
	})
}

func TestAnUnreachableBastionIsDialledOnceForAllWhoWait(t *testing.T) {
	t.Parallel()
	var dials atomic.Int32
	bastion := listen(t, func(conn net.Conn) {
		dials.Add(1)
		silent(conn)
	})
	_, errs := connectAll(t, dialer(t, reach.Options{ProbeTimeout: 2 * time.Second}), usualSecrets, 50, func(i int) *v1alpha3.Machine {
		m := machineAt("127.0.0.1", bastion)
		m.Spec.SSH.Bastion.Username = fmt.Sprint("user", i%5)
		return m
	})
	for _, err := range errs {
		wantFailure(t, err, v1alpha3.ReasonUnreachable, "bastion "+bastion)
	}
	equal(t, "dials", dials.Load(), 1)
}

func TestALoginToABastionLastsAsLongAsSomeoneWaits(t *testing.T) {
	t.Parallel()
	bastion := server(t, sshtest.Options{Forwarding: true})
	w := wireTo(t, bastion.Addr())
	w.frozen.Store(true)
	d := dialer(t, reach.Options{ProbeTimeout: time.Hour, ConnectTimeout: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := connect(ctx, d, machineAt("127.0.0.1", w.addr), usualSecrets)
		ended <- err
	}()
	expect.Eventually(t, "the bastion is dialled", func() bool { return bastion.Stats().Connections == 1 })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expect.Eventually(t, "the attempt has ended", func() bool { return d.Remembered() == 0 })
}

func TestEachHopOfAChainHasItsOwnUserCredentialAndPin(t *testing.T) {
	t.Parallel()
	outer := server(t, sshtest.Options{Forwarding: true, User: "outer", Password: password})
	inner := server(t, sshtest.Options{Forwarding: true, User: "inner", AuthorizedKeys: []ssh.PublicKey{otherKey.PublicKey()}})
	host := server(t, sshtest.Options{User: "root"})
	m := machineAt(host.Addr())
	m.Spec.SSH.Bastion = &v1alpha3.Bastion{
		Login: v1alpha3.Login{Host: inner.Addr(), Username: "inner", PrivateKeyRef: keyRef("other-key")},
		Via:   []v1alpha3.Login{{Host: outer.Addr(), Username: "outer", PasswordRef: &v1alpha3.SecretRef{Name: "password"}}},
	}
	_, err := try(t, m)
	wantFailure(t, err, v1alpha3.ReasonHostKeyUnverified, "bastion "+outer.Addr())
	wantOffered(t, err, v1alpha3.OfferedKey{Bastion: outer.Addr(), Key: outer.HostKey()})

	m.Spec.SSH.Bastion.Via[0].TrustOnFirstUse = true
	m.SetPinnedKeys(v1alpha3.PinnedKeys{Bastions: map[string]string{"former:22": text(otherKey)}})
	d := dialer(t, reach.Options{})
	conn, err := connect(t.Context(), d, m, usualSecrets)
	expect.NoError(t, err)
	pins := conn.Pins()
	equal(t, "pins", fmt.Sprint(pins), fmt.Sprint(v1alpha3.PinnedKeys{
		Host: host.HostKey(), Bastions: map[string]string{outer.Addr(): outer.HostKey(), inner.Addr(): inner.HostKey()},
	}))

	// The open connections are no way round a pin, and a shared error names each Machine.
	pins.Pin(inner.Addr(), text(otherKey))
	m.SetPinnedKeys(pins)
	for _, m.Name = range []string{"first", "second"} {
		_, err = connect(t.Context(), d, m, usualSecrets)
		wantFailure(t, err, v1alpha3.ReasonHostKeyChanged, "bastion "+inner.Addr(), "machina trust "+m.Name)
		wantOffered(t, err, v1alpha3.OfferedKey{Bastion: inner.Addr(), Key: inner.HostKey()})
	}
}

func TestABastionThatDoesNotForwardIsNamed(t *testing.T) {
	t.Parallel()
	bastion := server(t, sshtest.Options{})
	_, err := try(t, machineAt(refusing(t), bastion.Addr()))
	wantFailure(t, err, v1alpha3.ReasonUnreachable, "bastion "+bastion.Addr(), "AllowTcpForwarding")
}

func TestABastionCarriesEightTransfersAtATime(t *testing.T) {
	t.Parallel()
	host, bastion := server(t, sshtest.Options{}), server(t, sshtest.Options{Forwarding: true})
	d := dialer(t, reach.Options{})
	conns, errs := connectAll(t, d, usualSecrets, 9, func(int) *v1alpha3.Machine { return machineAt(host.Addr(), bastion.Addr()) })
	expect.NoError(t, errors.Join(errs...))
	var release func()
	for _, conn := range conns[:8] {
		release = sure(conn.AcquireTransfer(t.Context()))
	}
	wantFull := func() {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := conns[8].AcquireTransfer(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a ninth transfer got %v", err)
		}
	}
	wantFull()
	sure(sure(connect(t.Context(), d, machineAt(host.Addr()), usualSecrets)).AcquireTransfer(t.Context()))

	release()
	release()
	sure(conns[8].AcquireTransfer(t.Context()))
	wantFull()
	conns[0].Close()
	sure(conns[8].AcquireTransfer(t.Context()))
}
