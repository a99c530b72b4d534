package reach

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const (
	defaultPort   = "22"
	maxNameLength = 253
)

var hostName = regexp.MustCompile(`^[a-zA-Z0-9_]([a-zA-Z0-9_-]*[a-zA-Z0-9])?(\.[a-zA-Z0-9_]([a-zA-Z0-9_-]*[a-zA-Z0-9])?)*\.?$`)

// ParseAddress turns a name, an IPv4 or an IPv6 address, with or without :port, into host:port.
// Different spellings of one name or address give the same result.
func ParseAddress(host string) (hostPort string, err error) {
	name, port, bracketed := host, defaultPort, strings.HasPrefix(host, "[")
	if bracketed && strings.HasSuffix(host, "]") {
		name = host[1 : len(host)-1]
	} else if n, p, err := net.SplitHostPort(host); err == nil {
		name, port = n, p
	}

	ip, err := netip.ParseAddr(name)
	switch {
	case len(name) > maxNameLength:
		return "", fmt.Errorf("a host's name has at most %d characters", maxNameLength)
	case strings.Contains(host, "@"):
		// Not quoted, since it may be user:password@host.
		return "", errors.New("a host has no @ in it; the user goes in username")
	case err == nil && ip.Zone() == "" && (ip.Is6() || !bracketed):
		name = ip.String()
	case !bracketed && hostName.MatchString(name) && strings.Trim(name, "0123456789.") != "":
		name = strings.ToLower(name)
	default:
		return "", fmt.Errorf("%.300q is not a name, an IPv4 or an IPv6 address, with or without :port, "+
			"such as 10.0.0.7, node1:2222 or [fd00::7]:22", host)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' {
		return "", fmt.Errorf("the port of %.300q must be from 1 to 65535", host)
	}
	return net.JoinHostPort(name, port), nil
}
