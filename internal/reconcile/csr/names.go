package csr

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
)

// checkNames passes a serving request only for what machina learned over SSH, and not from the Node,
// whose addresses kubelet writes itself.
func checkNames(c *x509.CertificateRequest, m *v1alpha3.Machine, info cluster.ClusterInfo) error {
	names := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		names = append(names, ip.String())
	}
	for _, name := range names {
		if reserved(name, info) {
			return fmt.Errorf("it asks for %.100q, under which the node could pose as the API server", name)
		}
		if name != m.NodeName() && !slices.ContainsFunc(m.Status.Host.Addresses, sameAs(name)) {
			return fmt.Errorf("it asks for %.100q, which is neither the node's name nor in status.host.addresses", name)
		}
	}
	return nil
}

// reserved holds even for an address that the host really has: it can give itself any, and the
// CA that signs its certificate is the one that every client of the API server trusts.
func reserved(name string, info cluster.ClusterInfo) bool {
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if ip, err := netip.ParseAddr(name); err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return true
	}
	if u, err := url.Parse(info.APIServer); err == nil && sameAs(name)(strings.TrimSuffix(u.Hostname(), ".")) {
		return true
	}
	return name == "localhost" || strings.Contains(name, "*") || cluster.IsServiceName(name) || sameAs(name)(info.ServiceIP)
}

// sameAs compares addresses by value, since one of IPv6 has many spellings, and names exactly.
func sameAs(a string) func(string) bool {
	ipA, errA := netip.ParseAddr(a)
	return func(b string) bool {
		if ipB, errB := netip.ParseAddr(b); errA == nil && errB == nil {
			return ipA.Unmap() == ipB.Unmap()
		}
		return a == b
	}
}
