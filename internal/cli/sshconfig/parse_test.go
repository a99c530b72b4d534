package sshconfig

import (
	"strings"
	"testing"
)

// What the files mean is tested through `machina create machine`, in package cli.
func FuzzAnyConfigGivesARouteOrAnError(f *testing.F) {
	f.Add("Host a*\n HostName %h.example.com\n ProxyJump b,c\nMatch user x\n Port 2\n", "ops@a1:22")
	f.Add("Host *\n ProxyJump loop\n", "[::1]:2")
	f.Add("Host a\n ProxyCommand ssh -W %h:%p b\n", "ssh://a")
	f.Add("", "a\nb")
	f.Fuzz(func(t *testing.T, text, destination string) {
		config, err := parse("config", text)
		to, toErr := ParseDestination(destination)
		if err != nil || toErr != nil {
			return
		}
		hops, err := config.Route(to)
		if err == nil && (len(hops) == 0 || strings.Contains(hops[len(hops)-1].Address(), "\n")) {
			t.Errorf("the route is %+v", hops)
		}
	})
}
