package reach_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/sshtest"
)

var (
	rsaKey   = sync.OnceValue(func() *rsa.PrivateKey { return sure(rsa.GenerateKey(rand.Reader, 2048)) })
	ecdsaKey = sure(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))

	encryptedKey = sync.OnceValue(func() []byte {
		return pem.EncodeToMemory(sure(ssh.MarshalPrivateKeyWithPassphrase(ecdsaKey, "", []byte("open sesame"))))
	})
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func signerOf(key crypto.Signer) ssh.Signer { return sure(ssh.NewSignerFromSigner(key)) }

func pemOf(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func certify(key ssh.Signer, authority ssh.Signer, kind uint32, principal string, before uint64) *ssh.Certificate {
	cert := &ssh.Certificate{Key: key.PublicKey(), CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: before}
	return sure(cert, cert.SignCert(rand.Reader, authority))
}

func keySecret(key []byte, more ...string) secrets {
	data := map[string][]byte{"ssh-privatekey": key}
	for pair := range slices.Chunk(more, 2) {
		data[pair[0]] = []byte(pair[1])
	}
	return secrets{"key": data}
}

func TestKeysThatLogIn(t *testing.T) {
	t.Parallel()
	authority := sshtest.NewKey()
	host := server(t, sshtest.Options{UserAuthority: authority.PublicKey(), AuthorizedKeys: []ssh.PublicKey{
		userKey.PublicKey(), signerOf(rsaKey()).PublicKey(), signerOf(ecdsaKey).PublicKey(),
	}})
	lineEnds := func(end string) []byte { return bytes.ReplaceAll(userKey.PEM, []byte("\n"), []byte(end)) }
	for name, s := range map[string]secrets{
		"RSA in PKCS#1":                keySecret(pemOf("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey()))),
		"ECDSA in PKCS#8":              keySecret(pemOf("PRIVATE KEY", sure(x509.MarshalPKCS8PrivateKey(ecdsaKey)))),
		"saved with CRLF":              keySecret(lineEnds("\r\n")),
		"saved with CR":                keySecret(lineEnds("\r")),
		"indented, with blank lines":   keySecret(lineEnds(" \n\n    ")),
		"saved with a BOM":             keySecret(append([]byte("\ufeff"), userKey.PEM...)),
		"saved as UTF-16":              keySecret(sure(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(userKey.PEM))),
		"saved with no final newline":  keySecret(bytes.TrimSpace(userKey.PEM)),
		"with a passphrase from echo":  keySecret(encryptedKey(), "passphrase", "open sesame\n"),
		"with a passphrase not needed": keySecret(userKey.PEM, "passphrase", "unused"),
		"with a certificate": keySecret(otherKey.PEM, "certificate",
			sshtest.KeyText(certify(otherKey, authority, ssh.UserCert, "root", ssh.CertTimeInfinity))+" me@laptop\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := connect(t.Context(), dialer(t, reach.Options{}), machineAt(host.Addr()), s)
			expect.NoError(t, err)
		})
	}
	t.Run("but not with an expired certificate", func(t *testing.T) {
		s := keySecret(otherKey.PEM, "certificate", sshtest.KeyText(certify(otherKey, authority, ssh.UserCert, "root", 1)))
		_, err := connect(t.Context(), dialer(t, reach.Options{}), machineAt(host.Addr()), s)
		wantFailure(t, err, v1alpha3.ReasonAuthenticationFailed, "expired certificate")
	})
}

func TestSecretsThatAreNamedInvalid(t *testing.T) {
	t.Parallel()
	public := sshtest.KeyText(userKey.PublicKey())
	for want, s := range map[string]secrets{
		"does not exist": {},
		`has no key "ssh-privatekey" (it has: id_ed25519)`: {"key": {"id_ed25519": userKey.PEM}},
		"is empty":                             keySecret([]byte("\n")),
		`add it to the Secret as "passphrase"`: keySecret(encryptedKey()),
		"passphrase does not decrypt":          keySecret(encryptedKey(), "passphrase", "not-the-password"),
		"is a public key":                      keySecret([]byte(public)),
		"is a PuTTY key":                       keySecret([]byte("PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\n")),
		"encrypted PKCS#8":                     keySecret(pemOf("ENCRYPTED PRIVATE KEY", []byte("x"))),
		"is not a private key":                 keySecret([]byte(password)),
		"cut short":                            keySecret(userKey.PEM[:200]),
		"is damaged":                           keySecret(pemOf("OPENSSH PRIVATE KEY", []byte("x"))),
		"at most 64 KiB":                       keySecret(make([]byte, 1<<20)),
		"not an OpenSSH user certificate":      keySecret(userKey.PEM, "certificate", public),
		"the certificate is for key": keySecret(userKey.PEM, "certificate",
			sshtest.KeyText(certify(otherKey, otherKey, ssh.UserCert, "root", 1))),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := reach.TargetFor(machineAt("127.0.0.1"), s.get)
			wantFailure(t, err, v1alpha3.ReasonSecretInvalid, "Secret unbounded-kube/key", want)
		})
	}
}

func TestADecryptedKeyIsKept(t *testing.T) {
	t.Parallel()
	parse := func() ssh.Signer { return sure(reach.ParsePrivateKey(encryptedKey(), []byte("open sesame"), nil))[0] }
	if first, second := parse(), parse(); first != second {
		t.Error("the key was decrypted twice")
	}
}

func TestParsePassword(t *testing.T) {
	for in, want := range map[string]string{
		"abc": "abc", "abc\n": "abc", "\ufeffabc\r\n": "abc", " a b \n": " a b ", "caf\xe9": "caf\xe9", //nolint:gocritic // the spaces are part of the password
		"": "", "\n": "", "a\nb": "", "a\x00b": "", strings.Repeat("a", 1025): "",
	} {
		if got, err := reach.ParsePassword([]byte(in)); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestATargetKnowsItsSecretsAndPrintsNone(t *testing.T) {
	t.Parallel()
	m := machineAt("127.0.0.1", "127.0.0.2", "127.0.0.3")
	m.Spec.SSH.SudoPasswordRef = &v1alpha3.SecretRef{Name: "sudo"}
	m.Spec.SSH.Bastion.PasswordRef = &v1alpha3.SecretRef{Name: "jump"}
	s := keySecret(encryptedKey(), "passphrase", "open sesame\n")
	s["sudo"], s["jump"] = map[string][]byte{"password": []byte("s\n")}, map[string][]byte{"password": []byte("j")}

	target := sure(reach.TargetFor(m, s.get))
	equal(t, "names", strings.Join(reach.SecretNames(&m.Spec.SSH), ","), "jump,key,sudo")
	equal(t, "secrets", strings.Join(target.Secrets(), ","), "j,open sesame,s")
	equal(t, "printed", fmt.Sprintf("%+v", target), "root@127.0.0.1:22")
}

func TestSpecsThatAreNamedInvalid(t *testing.T) {
	for want, change := range map[string]func(m *v1alpha3.Machine){
		"spec.ssh.bastion.via[0].host:": func(m *v1alpha3.Machine) { m.Spec.SSH.Bastion.Via[0].Host = "a b" },
		"spec.ssh.bastion.hostKeys[0]:": func(m *v1alpha3.Machine) { m.Spec.SSH.Bastion.HostKeys = []string{"ssh-ed25519 AAAA"} },
		"is never sent the host's password": func(m *v1alpha3.Machine) {
			m.Spec.SSH.PrivateKeyRef, m.Spec.SSH.PasswordRef = nil, &v1alpha3.SecretRef{Name: "password"}
		},
		"host-keys is damaged":         func(m *v1alpha3.Machine) { m.Annotations = map[string]string{v1alpha3.HostKeysAnnotation: "{"} },
		"the pin of host 127.0.0.1:22": func(m *v1alpha3.Machine) { m.SetPinnedKeys(v1alpha3.PinnedKeys{Host: "junk"}) },
	} {
		t.Run(want, func(t *testing.T) {
			m := machineAt("127.0.0.1", "127.0.0.2", "127.0.0.3")
			change(m)
			_, err := reach.TargetFor(m, usualSecrets.get)
			wantFailure(t, err, v1alpha3.ReasonSpecInvalid, want)
		})
	}
}
