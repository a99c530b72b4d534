package reach_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

func fingerprint(key ssh.Signer) string { return ssh.FingerprintSHA256(key.PublicKey()) }
func text(key ssh.Signer) string        { return sshtest.KeyText(key.PublicKey()) }

func wantOffered(t *testing.T, err error, want v1alpha3.OfferedKey) {
	t.Helper()
	refusal, ok := errors.AsType[*reach.KeyError](err)
	if !ok {
		t.Fatalf("%v is no KeyError", err)
	}
	equal(t, "offered key", refusal.Offered, want)
}

func TestParseHostKey(t *testing.T) {
	key, sum := text(otherKey), fingerprint(otherKey)
	plain, authority := reach.HostKey{Fingerprint: sum, Type: "ssh-ed25519"}, reach.HostKey{Fingerprint: sum, Type: "ssh-ed25519", Authority: true}
	for in, want := range map[string]reach.HostKey{
		key: plain, "\ufeff " + key + " root@node\r\n": plain, "[node]:2222 " + key: plain,
		"@cert-authority " + key: authority, "@cert-authority *.example.com " + key: authority,
		sum: {Fingerprint: sum}, sum + "=": {Fingerprint: sum}, "256 " + sum + " root@node (ED25519)": {Fingerprint: sum},

		"": {}, "*": {}, sum[:30]: {}, key[:40]: {}, "MD5:00:11": {}, key + "\n" + key: {}, string(otherKey.PEM): {},
		"@revoked * " + key: {}, "@cert-authority " + sum: {},
	} {
		if got, err := reach.ParseHostKey(in); got != want || (err == nil) != (want != reach.HostKey{}) {
			t.Errorf("%q: got %+v, %v; want %+v", in, got, err, want)
		}
	}
}

func TestAnyOneOfAServersKeysIsEnough(t *testing.T) {
	t.Parallel()
	keys := []ssh.Signer{sshtest.NewKey(), signerOf(ecdsaKey), signerOf(rsaKey())}
	host := server(t, sshtest.Options{HostKeys: keys})
	for _, key := range keys {
		for form, change := range map[string]func(m *v1alpha3.Machine){
			"as a pin":         func(m *v1alpha3.Machine) { m.SetPinnedKeys(v1alpha3.PinnedKeys{Host: text(key)}) },
			"as a key":         func(m *v1alpha3.Machine) { m.Spec.SSH.HostKeys = []string{text(key)} },
			"as a fingerprint": func(m *v1alpha3.Machine) { m.Spec.SSH.HostKeys = []string{fingerprint(key)} },
		} {
			t.Run(key.PublicKey().Type()+" "+form, func(t *testing.T) {
				m := machineAt(host.Addr())
				change(m)
				equal(t, "fingerprint", mustConnect(t, m).Fingerprint(), fingerprint(key))
			})
		}
	}
	t.Run("a fingerprint of none of them is refused", func(t *testing.T) {
		m := machineAt(host.Addr())
		m.Spec.SSH.HostKeys = []string{fingerprint(otherKey)}
		_, err := try(t, m)
		wantFailure(t, err, v1alpha3.ReasonHostKeyChanged, fingerprint(keys[0]), fingerprint(otherKey), "hostKeys")
	})
}

func TestAKeyThatChangesAfterTheFirstLoginGetsNoCredential(t *testing.T) {
	t.Parallel()
	oldKey := sshtest.NewKey()
	m := machineAt(server(t, sshtest.Options{HostKeys: []ssh.Signer{oldKey}}).Addr())
	m.SetPinnedKeys(mustConnect(t, m).Pins())
	m.Spec.SSH.PasswordRef, m.Spec.SSH.TrustOnFirstUse = &v1alpha3.SecretRef{Name: "password"}, true

	for _, newKey := range []ssh.Signer{sshtest.NewKey(), signerOf(ecdsaKey)} {
		impostor := server(t, sshtest.Options{HostKeys: []ssh.Signer{newKey}, Password: password})
		m.Spec.SSH.Host = impostor.Addr()
		_, err := try(t, m)
		wantFailure(t, err, v1alpha3.ReasonHostKeyChanged, fingerprint(oldKey), fingerprint(newKey), "`machina trust rack1-07`")
		wantOffered(t, err, v1alpha3.OfferedKey{Key: text(newKey)})
		stats := impostor.Stats()
		equal(t, "credentials seen", stats.Logins+stats.Refusals+stats.Passwords, 0)
	}
}

func TestAPasswordGoesOnlyToATrustedServer(t *testing.T) {
	t.Parallel()
	ref := &v1alpha3.SecretRef{Name: "password"}
	for name, give := range map[string]func(s *v1alpha3.SSHSpec){
		"a login password":              func(s *v1alpha3.SSHSpec) { s.PrivateKeyRef, s.PasswordRef = nil, ref },
		"a login password beside a key": func(s *v1alpha3.SSHSpec) { s.PasswordRef = ref },
		"a sudo password":               func(s *v1alpha3.SSHSpec) { s.SudoPasswordRef = ref },
	} {
		t.Run(name, func(t *testing.T) {
			host := server(t, sshtest.Options{Password: password})
			m := machineAt(host.Addr())
			give(&m.Spec.SSH)
			_, err := try(t, m)
			wantFailure(t, err, v1alpha3.ReasonHostKeyUnverified, "host "+host.Addr(), "trustOnFirstUse")
			wantOffered(t, err, v1alpha3.OfferedKey{Key: host.HostKey()})
			equal(t, "credentials seen", host.Stats().Logins+host.Stats().Passwords, 0)

			declared, pinned, trusting := m.DeepCopy(), m.DeepCopy(), m.DeepCopy()
			declared.Spec.SSH.HostKeys = []string{host.HostKey()}
			pinned.SetPinnedKeys(v1alpha3.PinnedKeys{Host: host.HostKey()})
			trusting.Spec.SSH.TrustOnFirstUse = true
			equal(t, "pin beside hostKeys", mustConnect(t, declared).Pins().Host, "")
			equal(t, "pin kept", mustConnect(t, pinned).Pins().Host, host.HostKey())
			equal(t, "pin made", mustConnect(t, trusting).Pins().Host, host.HostKey())
		})
	}
}

func TestHostCertificates(t *testing.T) {
	t.Parallel()
	authority, key := sshtest.NewKey(), sshtest.NewKey()
	for name, c := range map[string]struct {
		cert *ssh.Certificate
		want string
	}{
		"a valid one is accepted":        {certify(key, authority, ssh.HostCert, "127.0.0.1", ssh.CertTimeInfinity), ""},
		"one for another host is not":    {certify(key, authority, ssh.HostCert, "other", ssh.CertTimeInfinity), "principal"},
		"an expired one is not":          {certify(key, authority, ssh.HostCert, "127.0.0.1", 1), "expired"},
		"a user's is not":                {certify(key, authority, ssh.UserCert, "127.0.0.1", ssh.CertTimeInfinity), "expected a certificate by"},
		"one by another signer is not":   {certify(key, otherKey, ssh.HostCert, "127.0.0.1", ssh.CertTimeInfinity), "expected a certificate by"},
		"the authority's own key is not": {nil, "expected a certificate by"},
	} {
		t.Run(name, func(t *testing.T) {
			keys := []ssh.Signer{authority}
			if c.cert != nil {
				keys = []ssh.Signer{key, sure(ssh.NewCertSigner(c.cert, key))}
			}
			m := machineAt(server(t, sshtest.Options{HostKeys: keys}).Addr())
			m.Spec.SSH.HostKeys = []string{"@cert-authority " + text(authority)}
			conn, err := try(t, m)
			if c.want != "" {
				wantFailure(t, err, v1alpha3.ReasonHostKeyChanged, c.want)
				return
			}
			expect.NoError(t, err)
			equal(t, "fingerprint", conn.Fingerprint(), fingerprint(key))
		})
	}
}

func TestAKeyIsPinnedOnceItsServerHasBeenTrustedWithAnything(t *testing.T) {
	t.Parallel()
	bastion := server(t, sshtest.Options{Forwarding: true})
	for _, c := range []struct {
		name     string
		host     sshtest.Options
		password bool
		pinned   bool
	}{
		{"the login works and sudo does not", sshtest.Options{Password: password, Exec: func(context.Context, string, io.Reader, io.Writer, io.Writer) int { return 1 }}, true, true},
		{"the password is refused", sshtest.Options{Password: "another"}, true, true},
		{"a key is refused, which gives nothing away", sshtest.Options{User: "another"}, false, false},
	} {
		host := server(t, c.host)
		m := machineAt(host.Addr(), bastion.Addr())
		if c.password {
			m.Spec.SSH.Bastion.PrivateKeyRef = m.Spec.SSH.PrivateKeyRef
			m.Spec.SSH.PrivateKeyRef, m.Spec.SSH.PasswordRef, m.Spec.SSH.TrustOnFirstUse = nil, &v1alpha3.SecretRef{Name: "password"}, true
		}
		_, err := try(t, m)
		pins := reach.PinsOf(err)
		equal(t, c.name+": the host is pinned", pins.Host == host.HostKey(), c.pinned)
		equal(t, c.name+": the bastion's pin", pins.Of(bastion.Addr()), bastion.HostKey())
	}
}
