package reach_test

import (
	"io"
	"testing"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

// testBeat makes a link count as silent after two seconds.
const testBeat = 400 * time.Millisecond

func impatient(t *testing.T) *reach.Dialer {
	d := dialer(t, reach.Options{})
	d.Hurry(testBeat, time.Hour, time.Hour)
	return d
}

func TestALinkThatGoesSilentIsNoticed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		bastion, toBastion bool
		input              int64
	}{
		"while a script runs":   {},
		"during a transfer":     {input: 1 << 30},
		"behind a bastion":      {bastion: true, input: 1 << 30},
		"in front of a bastion": {bastion: true, toBastion: true, input: 1 << 30},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := wireTo(t, server(t, sshtest.Options{Exec: hanging()}).Addr())
			m := machineAt(w.addr)
			if c.bastion {
				front := wireTo(t, server(t, sshtest.Options{Forwarding: true}).Addr())
				if m = machineAt(w.addr, front.addr); c.toBastion {
					w = front
				}
			}
			conn, err := connect(t.Context(), impatient(t), m, usualSecrets)
			expect.NoError(t, err)
			_, err = conn.Run(t.Context(), reach.Command{Input: zeros{}, InputSize: c.input, Output: onOutput(func() { w.frozen.Store(true) })})
			wantFailure(t, err, v1alpha3.ReasonConnectionLost, w.addr+" went silent")
		})
	}
}

func TestACutConnectionNamesTheHop(t *testing.T) {
	t.Parallel()
	host, bastion := server(t, sshtest.Options{Exec: hanging()}), server(t, sshtest.Options{Forwarding: true})
	d := dialer(t, reach.Options{})
	for _, cut := range []*sshtest.Server{host, bastion, host} {
		conn, err := connect(t.Context(), d, machineAt(host.Addr(), bastion.Addr()), usualSecrets)
		expect.NoError(t, err)
		_, err = conn.Run(t.Context(), reach.Command{Output: onOutput(cut.Disconnect)})
		wantFailure(t, err, v1alpha3.ReasonConnectionLost, cut.Addr()+" was closed")
	}
}

func TestASlowLinkRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	host := server(t, sshtest.Options{Exec: sshtest.Shell(func(_ string, input io.Reader, _ io.Writer) int {
		_, _ = io.Copy(io.Discard, input)
		return 0
	})})
	w := wireTo(t, server(t, sshtest.Options{Forwarding: true}).Addr())
	d := impatient(t)
	conns, errs := connectAll(t, d, usualSecrets, 2, func(int) *v1alpha3.Machine { return machineAt(host.Addr(), w.addr) })
	expect.NoError(t, errs[0])
	expect.NoError(t, errs[1])

	// The transfer fills the buffers at once, and they take twice as long to empty as a link may be silent.
	w.pause.Store(int64(10 * testBeat / 64))
	_, err := conns[0].Run(t.Context(), reach.Command{Input: zeros{}, InputSize: 64 * 32 << 10})
	expect.NoError(t, err)
	run(t, conns[1], "it waited behind the transfer", "")
}

func TestKeepalivesHoldAQuietConnectionOpen(t *testing.T) {
	t.Parallel()
	host := server(t, sshtest.Options{Exec: sshtest.Shell(func(string, io.Reader, io.Writer) int {
		time.Sleep(10 * testBeat)
		return 7
	})})
	conn, err := connect(t.Context(), impatient(t), machineAt(host.Addr()), usualSecrets)
	expect.NoError(t, err)
	_, code := run(t, conn, "", "")
	equal(t, "exit code", code, 7)
}
