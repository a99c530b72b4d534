package facts

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"unbounded-kube.io/machina/internal/excerpt"
)

// ChooseAddress picks the Node's address, or for dual stack two with a comma between.
// It keeps one that is in use for as long as that fits nodeIP.
func (f *Facts) ChooseAddress(nodeIP, inUse string) (string, error) {
	if nodeIP == "" && inUse != "" && f.HasAddresses(inUse) {
		return inUse, nil
	}
	var chosen []string
	for part := range strings.SplitSeq(nodeIP, ",") {
		address, err := f.chooseOne(part, strings.Split(inUse, ","))
		if err != nil {
			return "", err
		}
		chosen = append(chosen, address)
	}
	return strings.Join(chosen, ","), nil
}

// HasAddresses takes what ChooseAddress returns.
func (f *Facts) HasAddresses(list string) bool {
	return !slices.ContainsFunc(strings.Split(list, ","), func(text string) bool {
		return !slices.ContainsFunc(f.Addresses, func(a Address) bool { return a.fits(text) })
	})
}

func (f *Facts) chooseOne(nodeIP string, inUse []string) (string, error) {
	routed := f.Last("route_from")
	var fitting, all []string
	for _, a := range f.Addresses {
		all = append(all, fmt.Sprintf("%s on %s", a.IP, a.Link))
		if nodeIP == "" || a.fits(nodeIP) {
			fitting = append(fitting, a.IP.String())
		}
	}
	for _, preferred := range append(inUse, routed) {
		for _, candidate := range fitting {
			if candidate == preferred {
				return candidate, nil
			}
		}
	}
	has := excerpt.Head(strings.Join(all, ", "), 400)
	switch {
	case len(all) == 0:
		return "", errors.New("the host has no address beyond loopback, or lacks the ip command")
	case nodeIP == "":
		return "", fmt.Errorf("none of the host's addresses (%s) routes to the API server; set spec.nodeIP", has)
	case len(fitting) == 0:
		return "", fmt.Errorf("nodeIP %s matches none of the host's addresses (%s); correct spec.nodeIP", nodeIP, has)
	}
	return fitting[0], nil
}

func (a Address) fits(nodeIP string) bool {
	if ip, err := netip.ParseAddr(nodeIP); err == nil {
		return ip == a.IP
	}
	if prefix, err := netip.ParsePrefix(nodeIP); err == nil {
		return prefix.Contains(a.IP)
	}
	return nodeIP == a.Link
}
