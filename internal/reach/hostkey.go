package reach

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

// HostKey is one thing that a server may prove itself with.
type HostKey struct {
	// Fingerprint is that of the key, as "SHA256:…".
	Fingerprint string
	// Type is the key's type, or empty if only its fingerprint was given.
	Type string
	// Authority says that the key signs host certificates, instead of being a host's own.
	Authority bool
}

// ParseHostKey reads an entry of hostKeys: a public key, a fingerprint or an authority.
// It also takes a whole line of ssh-keyscan, of known_hosts or of ssh-keygen -l.
func ParseHostKey(text string) (HostKey, error) {
	text = strings.TrimSpace(decode([]byte(text)))
	if strings.Contains(text, "PRIVATE KEY") {
		return HostKey{}, errors.New("this is a private key; give the public one, from the file whose name ends in .pub")
	}
	if strings.ContainsAny(text, "\r\n") {
		return HostKey{}, errors.New("this has several lines; give each key as an entry of its own")
	}
	fields := strings.Fields(text)
	authority := len(fields) > 0 && fields[0] == "@cert-authority"
	if !authority && strings.HasPrefix(text, "@") {
		return HostKey{}, errors.New("the only marker that a host key may have is @cert-authority")
	}
	for i, field := range fields {
		if sum, ok := strings.CutPrefix(field, "SHA256:"); ok && !authority {
			raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(sum, "="))
			if err != nil || len(raw) != 32 {
				return HostKey{}, errors.New("a fingerprint is SHA256: and 43 characters, as `ssh-keygen -l` prints it")
			}
			return HostKey{Fingerprint: "SHA256:" + base64.RawStdEncoding.EncodeToString(raw)}, nil
		}
		raw, _ := base64.StdEncoding.DecodeString(field)
		if key, err := ssh.ParsePublicKey(raw); err == nil && i > 0 {
			key = plainKey(key)
			if !slices.Contains(plainTypes, key.Type()) {
				return HostKey{}, fmt.Errorf("keys of type %s are not supported; use Ed25519, ECDSA or RSA", key.Type())
			}
			return HostKey{Fingerprint: ssh.FingerprintSHA256(key), Type: key.Type(), Authority: authority}, nil
		}
	}
	return HostKey{}, errors.New(`this is not a public key ("ssh-ed25519 AAAA…"), a fingerprint ("SHA256:…") ` +
		`or an authority ("@cert-authority ssh-ed25519 AAAA…")`)
}

// KeyError says that a server showed a key that is not trusted. Nothing was sent to it.
type KeyError struct {
	Offered v1alpha3.OfferedKey

	hop      hop
	key      ssh.PublicKey
	rejected error // why a certificate by a trusted authority is not valid
}

func (e *KeyError) Error() string {
	text := fmt.Sprintf("%s offered key %s", e.hop, ssh.FingerprintSHA256(plainKey(e.key)))
	if e.rejected != nil {
		return fmt.Sprintf("%s with a certificate that is not valid (%.300s)", text, printable(e.rejected.Error()))
	}
	var expected []string
	for _, k := range e.hop.trusted {
		if k.Authority {
			expected = append(expected, "a certificate by "+k.Fingerprint)
		} else {
			expected = append(expected, k.Fingerprint)
		}
	}
	if len(expected) == 0 {
		return text
	}
	return text + ", expected " + strings.Join(expected, " or ")
}

// forMachine adds the reason and the remedy. It is a step of its own because Machines share a bastion's error.
func (e *KeyError) forMachine(name string) error {
	switch {
	case len(e.hop.trusted) == 0:
		return failure.Errorf(v1alpha3.ReasonHostKeyUnverified, "%w, and no password is sent to a server whose key is unverified; "+
			"if that is its key, run `machina trust %s`, or set hostKeys or trustOnFirstUse", e, name)
	case e.rejected != nil:
		return failure.Errorf(v1alpha3.ReasonHostKeyChanged, "%w; give it a new certificate, or add its key to hostKeys", e)
	case e.hop.declared:
		return failure.Errorf(v1alpha3.ReasonHostKeyChanged, "%w; if it was reinstalled, put its new key in hostKeys", e)
	default:
		return failure.Errorf(v1alpha3.ReasonHostKeyChanged, "%w; if it was reinstalled, run `machina trust %s`", e, name)
	}
}

// checkKey decides whether the hop may be logged in to, having shown this key.
func (h hop) checkKey(key ssh.PublicKey) error {
	if len(h.trusted) == 0 && h.firstUse || h.trusts(plainKey(key), false) {
		return nil
	}
	refusal := &KeyError{Offered: v1alpha3.OfferedKey{Bastion: h.pinName(), Key: keyText(key)}, hop: h, key: key}
	if cert, ok := key.(*ssh.Certificate); ok && cert.CertType == ssh.HostCert && h.trusts(cert.SignatureKey, true) {
		name, _, _ := net.SplitHostPort(h.address)
		if refusal.rejected = new(ssh.CertChecker).CheckCert(name, cert); refusal.rejected == nil {
			return nil
		}
	}
	return refusal
}

func (h hop) trusts(key ssh.PublicKey, asAuthority bool) bool {
	fingerprint := ssh.FingerprintSHA256(key)
	return slices.ContainsFunc(h.trusted, func(k HostKey) bool {
		return k.Fingerprint == fingerprint && k.Authority == asAuthority
	})
}

var (
	plainTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}
	certTypes  = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSAv01,
	}
)

// keyTypes lists the types of key to ask the hop for. A server shows only the first that it has, so those that
// are trusted lead. The rest follow so that a server which has none of them still shows what it has instead.
func (h hop) keyTypes() []string {
	var types []string
	if slices.ContainsFunc(h.trusted, func(k HostKey) bool { return k.Authority }) {
		types = slices.Clone(certTypes)
	}
	var others []string
	for _, t := range plainTypes {
		if slices.ContainsFunc(h.trusted, func(k HostKey) bool { return k.Type == t && !k.Authority }) {
			types = append(types, t)
		} else {
			others = append(others, t)
		}
	}
	return append(types, others...)
}

// algorithmsFor names the signatures for keys of these types. As an algorithm, ssh-rsa would mean SHA-1.
func algorithmsFor(types []string) []string {
	var algorithms []string
	for _, t := range types {
		switch t {
		case ssh.KeyAlgoRSA:
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		case ssh.CertAlgoRSAv01:
			algorithms = append(algorithms, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01)
		default:
			algorithms = append(algorithms, t)
		}
	}
	return algorithms
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// keyText is the form in which a key is pinned.
func keyText(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(plainKey(key))))
}
