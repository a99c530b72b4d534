package reach_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const password = `pa$$ 'word" \n`

var userKey, otherKey = sshtest.NewKey(), sshtest.NewKey()

// secrets are Secrets' data by their names.
type secrets map[string]map[string][]byte

var usualSecrets = secrets{
	"key":            {"ssh-privatekey": userKey.PEM},
	"other-key":      {"ssh-privatekey": otherKey.PEM},
	"password":       {"password": []byte(password + "\n")},
	"wrong-password": {"password": []byte("not-the-password")},
}

func (s secrets) get(name string) (*corev1.Secret, error) {
	if data, ok := s[name]; ok {
		return &corev1.Secret{Data: data}, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
}

func keyRef(name string) *v1alpha3.SecretKeyRef {
	return &v1alpha3.SecretKeyRef{SecretRef: v1alpha3.SecretRef{Name: name}}
}

// machineAt logs in with userKey, through the given bastions, outermost first.
func machineAt(address string, bastions ...string) *v1alpha3.Machine {
	m := &v1alpha3.Machine{}
	m.Name = "rack1-07"
	m.Spec.SSH.Login = v1alpha3.Login{Host: address, PrivateKeyRef: keyRef("key")}
	if n := len(bastions); n > 0 {
		m.Spec.SSH.Bastion = &v1alpha3.Bastion{Login: v1alpha3.Login{Host: bastions[n-1]}}
		for _, b := range bastions[:n-1] {
			m.Spec.SSH.Bastion.Via = append(m.Spec.SSH.Bastion.Via, v1alpha3.Login{Host: b})
		}
	}
	return m
}

// server lets userKey in, and by default prints each script and its input.
func server(t *testing.T, o sshtest.Options) *sshtest.Server {
	t.Helper()
	if o.AuthorizedKeys == nil {
		o.AuthorizedKeys = []ssh.PublicKey{userKey.PublicKey()}
	}
	if o.Exec == nil {
		o.Exec = sshtest.Shell(func(script string, input io.Reader, output io.Writer) int {
			_, _ = io.Copy(output, io.MultiReader(strings.NewReader(script), input))
			return 0
		})
	}
	return sshtest.Start(t, o)
}

func dialer(t *testing.T, o reach.Options) *reach.Dialer {
	d := reach.NewDialer(o)
	t.Cleanup(d.Close)
	return d
}

func connect(ctx context.Context, d *reach.Dialer, m *v1alpha3.Machine, s secrets) (*reach.Conn, error) {
	target, err := reach.TargetFor(m, s.get)
	if err != nil {
		return nil, err
	}
	return d.Connect(ctx, target)
}

// try connects with a Dialer of its own and the usual Secrets.
func try(t *testing.T, m *v1alpha3.Machine) (*reach.Conn, error) {
	return connect(t.Context(), dialer(t, reach.Options{}), m, usualSecrets)
}

func mustConnect(t *testing.T, m *v1alpha3.Machine) *reach.Conn {
	t.Helper()
	conn, err := try(t, m)
	expect.NoError(t, err)
	return conn
}

// connectAll connects to n Machines at once, and returns what became of each.
func connectAll(t *testing.T, d *reach.Dialer, s secrets, n int, machine func(i int) *v1alpha3.Machine) ([]*reach.Conn, []error) {
	conns, errs := make([]*reach.Conn, n), make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { conns[i], errs[i] = connect(t.Context(), d, machine(i), s) })
	}
	all.Wait()
	return conns, errs
}

func run(t *testing.T, conn *reach.Conn, script, input string) (output string, code int) {
	t.Helper()
	var out strings.Builder
	code, err := conn.Run(t.Context(), reach.Command{
		Script: script, Input: strings.NewReader(input), InputSize: int64(len(input)), Output: &out,
	})
	expect.NoError(t, err)
	return out.String(), code
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// wantFailure checks an error's reason, that it has the given words, and that it has no password.
func wantFailure(t *testing.T, err error, reason v1alpha3.Reason, words ...string) {
	t.Helper()
	expect.Failure(t, err, reason, words...)
	expect.Lacks(t, err.Error(), password, "not-the-password")
}

// listen serves plain TCP on loopback. Connections are closed when handle returns, or else with the test.
func listen(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	ctx := t.Context()
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func silent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// refusing returns an address that nothing listens on, and that no other test can be given meanwhile.
func refusing(t *testing.T) string {
	conn, err := net.Dial("tcp", listen(t, silent))
	expect.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

// wire is a network link to a server, which can be slow or stop carrying data without closing.
type wire struct {
	addr   string
	frozen atomic.Bool
	// pause is the time that each 32 KiB towards the server takes, in nanoseconds.
	pause atomic.Int64
}

func wireTo(t *testing.T, address string) *wire {
	w := &wire{}
	carry := func(to, from net.Conn, pause *atomic.Int64) {
		defer to.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if w.frozen.Load() {
				<-t.Context().Done()
			}
			time.Sleep(time.Duration(pause.Load() * int64(n) / int64(len(buffer))))
			if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	w.addr = listen(t, func(client net.Conn) {
		if server, err := net.Dial("tcp", address); err == nil {
			go carry(server, client, &w.pause)
			carry(client, server, new(atomic.Int64))
		}
	})
	return w
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
