package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

type keyPair struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// writePKI writes the control plane's certificates and keys to dir.
func writePKI(dir string) (ca, admin *keyPair, err error) {
	ca, err = issue(dir, "ca", nil, &x509.Certificate{
		Subject:  pkix.Name{CommonName: "lab"},
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true,
	})
	if err != nil {
		return nil, nil, err
	}
	admin, adminErr := issue(dir, "admin", ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	_, serverErr := issue(dir, "apiserver", ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc"},
		IPAddresses: []net.IP{net.ParseIP(IP), net.ParseIP(secondNetwork.gateway()), net.ParseIP(apiServiceIP), net.IPv4(127, 0, 0, 1)},
	})
	_, tokensErr := issue(dir, "tokens", ca, &x509.Certificate{Subject: pkix.Name{CommonName: "service-accounts"}})
	return ca, admin, errors.Join(adminErr, serverErr, tokensErr)
}

// issue writes name.crt and name.key. Without a ca, the certificate signs itself.
func issue(dir, name string, ca *keyPair, template *x509.Certificate) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	if ca == nil {
		ca = &keyPair{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	pair := &keyPair{key: key, certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	if pair.cert, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	if pair.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return nil, err
	}
	return pair, errors.Join(
		writeFile(filepath.Join(dir, name+".crt"), pair.certPEM, 0o644),
		writeFile(filepath.Join(dir, name+".key"), pair.keyPEM, 0o600),
	)
}
