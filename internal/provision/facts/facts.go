// Package facts interprets what a host says of itself. It does no I/O.
package facts

import (
	"cmp"
	"crypto/x509"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/reply"
)

// Facts are what a host says of itself.
type Facts struct {
	*reply.Replies
	Arch      string
	Addresses []Address
	Hardware  v1alpha3.Hardware
	// ClockAhead is good to about a second.
	ClockAhead      time.Duration
	KubeletStarted  time.Time
	CertificateLost bool
	// Certificate is kubelet's, with those that vouch for it.
	Certificate []*x509.Certificate
	// Programs maps the path of each intact program to its digest.
	Programs map[string]string
}

// Address is one of the host's, in the kernel's order.
type Address struct {
	Link string
	IP   netip.Addr
	// Prefix is IP with the length of its subnet's prefix. It is invalid on a point-to-point link.
	Prefix netip.Prefix
}

// Read takes the replies to an inspection, which was asked for and answered at these times.
func Read(out *reply.Replies, asked, answered time.Time) *Facts {
	f := &Facts{Replies: out, Arch: out.Last("architecture"), Hardware: readHardware(out), Programs: map[string]string{}}
	f.Arch = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[f.Arch], f.Arch)
	// The host read its clock at some moment of the exchange, so only what lies outside it is skew.
	clock := time.Unix(out.Number("clock"), 0)
	if clock.After(answered) {
		f.ClockAhead = clock.Sub(answered)
	} else if late := clock.Add(time.Second).Sub(asked); late < 0 {
		f.ClockAhead = late
	}
	f.KubeletStarted = time.Unix(out.Number("kubelet_started"), 0)
	f.Certificate, _ = cert.ParseCertsPEM([]byte(out.Text("certificate"))) // none, if it cannot be read
	f.CertificateLost = len(f.Certificate) == 0 || answered.After(f.Certificate[0].NotAfter)
	for _, line := range out.All("address") {
		link, withLength, _ := strings.Cut(line, " ")
		text, _, _ := strings.Cut(withLength, "/")
		if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
			prefix, _ := netip.ParsePrefix(withLength)
			f.Addresses = append(f.Addresses, Address{link, ip, prefix})
		}
	}
	for _, line := range out.All("program") {
		sum, path, _ := strings.Cut(line, " ")
		f.Programs[path] = sum
	}
	return f
}

// OfRuntime is what runtime.sh has said of the runtime at a socket.
func (f *Facts) OfRuntime(key, socket string) string {
	for _, line := range f.All(key) {
		if value, ok := strings.CutPrefix(line, socket+" "); ok {
			return value
		}
	}
	return ""
}

// ExistingSocket is that of the host's own runtime.
// It takes containerd last: a host with CRI-O or cri-dockerd may have a containerd for Docker's sake.
func (f *Facts) ExistingSocket() string {
	for _, socket := range []string{"/run/cri-dockerd.sock", "/run/crio/crio.sock", goal.ContainerdSocket} {
		if slices.Contains(f.All("runtime_socket"), socket) {
			return socket
		}
	}
	return ""
}

// NodeName is the name in kubelet's certificate, if the cluster with this CA has issued that and it is still good.
func (f *Facts) NodeName(clientCA []byte) string {
	chain := f.Certificate
	if len(chain) == 0 {
		return ""
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	options.Roots.AppendCertsFromPEM(clientCA)
	for _, issuer := range chain[1:] {
		options.Intermediates.AddCert(issuer)
	}
	name, isNode := strings.CutPrefix(chain[0].Subject.CommonName, "system:node:")
	if _, err := chain[0].Verify(options); err != nil || !isNode {
		return ""
	}
	return name
}
