package lab

import (
	"context"
	"fmt"
	"net"
)

// What a host with [HostOptions.IPv6Only] reaches. The addresses exist once the lab has had such a host.
const (
	// IPv6 is the counterpart of [IP].
	IPv6 = "fd00:100::1"
	// APIServer6 is the API server's URL.
	APIServer6 = "https://[" + IPv6 + "]:6443"
	// Mirror6 is the mirror's URL.
	Mirror6 = "http://[" + IPv6 + "]:8000"
	// Registry6 is the registry's URL.
	Registry6 = "http://[" + IPv6 + "]:5000"
)

func address6(host int) string   { return fmt.Sprintf("fd00:100::1:%x", host) }
func podSubnet6(host int) string { return fmt.Sprintf("fd00:172:%x::/64", host) }

// addIPv6 waits for the first host that needs it, so that the lab also runs where the kernel has no IPv6.
func (l *Lab) addIPv6(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasIPv6 {
		return nil
	}
	if err := ip(ctx, "address add "+IPv6+"/64 nodad dev "+mainNetwork.bridge()); err != nil {
		return err
	}
	// The API server listens on every address already.
	for _, target := range []string{mirrorAddress, RegistryAddress} {
		_, port, _ := net.SplitHostPort(target) // they are constants
		listener, err := net.Listen("tcp", net.JoinHostPort(IPv6, port))
		if err != nil {
			return err
		}
		go forwardAll(listener, target)
	}
	l.hasIPv6 = true
	return nil
}
