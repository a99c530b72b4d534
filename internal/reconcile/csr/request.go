package csr

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
)

const (
	nodeUserPrefix = "system:node:"
	nodesGroup     = "system:nodes"

	clientSigner  = certificatesv1.KubeAPIServerClientKubeletSignerName
	servingSigner = certificatesv1.KubeletServingSignerName

	// maxLifetime is the signer's default of a year, and a little.
	maxLifetime = 367 * 24 * time.Hour
)

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// request is a CSR with its PEM parsed.
type request struct {
	certificatesv1.CertificateSigningRequestSpec
	// x509 is nil if the PEM is unreadable.
	x509 *x509.CertificateRequest
}

func parse(csr *certificatesv1.CertificateSigningRequest) request {
	r := request{CertificateSigningRequestSpec: csr.Spec}
	if block, _ := pem.Decode(csr.Spec.Request); block != nil && block.Type == "CERTIFICATE REQUEST" {
		r.x509, _ = x509.ParseCertificateRequest(block.Bytes)
	}
	return r
}

// nodeName is the node that the request concerns: the one that asks, or else the one asked for. It may be empty.
func (r request) nodeName() string {
	if name, ok := strings.CutPrefix(r.Username, nodeUserPrefix); ok {
		return name
	}
	if r.x509 != nil {
		if name, ok := strings.CutPrefix(r.x509.Subject.CommonName, nodeUserPrefix); ok {
			return name
		}
	}
	return ""
}

// checkClientShape passes only what kubelet sends for its first client certificate.
func (r request) checkClientShape(node string) error {
	if r.SignerName != clientSigner {
		return fmt.Errorf("it is for the signer %.100q, not %s", r.SignerName, clientSigner)
	}
	if err := r.checkShape(node, certificatesv1.UsageClientAuth); err != nil {
		return err
	}
	if len(r.x509.Extensions) > 0 {
		return errors.New("it asks for alternative names or other extensions")
	}
	return nil
}

// checkServingShape passes only what kubelet sends for a serving certificate.
func (r request) checkServingShape(node string) error {
	if err := r.checkShape(node, certificatesv1.UsageServerAuth); err != nil {
		return err
	}
	switch c := r.x509; {
	case len(c.DNSNames)+len(c.IPAddresses) == 0:
		return errors.New("it asks for no name or address")
	case len(c.EmailAddresses)+len(c.URIs) > 0:
		return errors.New("it asks for an email address or a URI")
	case len(c.Extensions) != 1 || !c.Extensions[0].Id.Equal(subjectAltName):
		return errors.New("it asks for extensions other than alternative names")
	}
	return nil
}

func (r request) checkShape(node string, purpose certificatesv1.KeyUsage) error {
	if r.x509 == nil || r.x509.CheckSignature() != nil {
		return errors.New("it is not a signed certificate request")
	}
	switch subject := r.x509.Subject; {
	case subject.CommonName != nodeUserPrefix+node:
		return fmt.Errorf("it asks for the name %.100q, not %s", subject.CommonName, nodeUserPrefix+node)
	case !slices.Equal(subject.Organization, []string{nodesGroup}) || len(subject.Names) != 2:
		return fmt.Errorf("its subject is %.200q, not just the node's name and the group %s", subject.String(), nodesGroup)
	case !r.usagesAre(purpose):
		return fmt.Errorf("its usages are not just digital signature, %s and perhaps key encipherment", purpose)
	case r.ExpirationSeconds != nil && time.Duration(*r.ExpirationSeconds)*time.Second > maxLifetime:
		return errors.New("it asks for a lifetime of more than 367 days")
	}
	return nil
}

func (r request) usagesAre(purpose certificatesv1.KeyUsage) bool {
	return slices.Contains(r.Usages, purpose) && slices.Contains(r.Usages, certificatesv1.UsageDigitalSignature) &&
		!slices.ContainsFunc(r.Usages, func(u certificatesv1.KeyUsage) bool {
			return u != purpose && u != certificatesv1.UsageDigitalSignature && u != certificatesv1.UsageKeyEncipherment
		})
}
