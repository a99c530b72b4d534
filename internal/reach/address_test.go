package reach_test

import (
	"strings"
	"testing"

	"unbounded-kube.io/machina/internal/reach"
)

var addresses = map[string]string{
	"10.0.0.7": "10.0.0.7:22", "10.0.0.7:2222": "10.0.0.7:2222", "Node_1.Example.": "node_1.example.:22", "7up:65535": "7up:65535",
	"FD00:0::7": "[fd00::7]:22", "[fd00::7]": "[fd00::7]:22", "[fd00::7]:2222": "[fd00::7]:2222", "fd00::7:22": "[fd00::7:22]:22",

	"": "", ":22": "", "node:": "", "node:0": "", "node:022": "", "node:+22": "", "node:65536": "", "node:ssh": "",
	"10.0.0": "", "10.0.0.256": "", "010.0.0.7": "", "[10.0.0.7]": "", "[node]:22": "", "[fd00::7": "", "fe80::1%eth0": "",
	"ssh://node": "", "-oProxyCommand": "", "a b": "", "node\n": "", "a..b": "", "root:hunter2@node": "", strings.Repeat("a", 254): "",
}

func TestParseAddress(t *testing.T) {
	for in, want := range addresses {
		got, err := reach.ParseAddress(in)
		if got != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for in := range addresses {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		got, err := reach.ParseAddress(in)
		if err != nil {
			return
		}
		if again, err := reach.ParseAddress(got); again != got {
			t.Errorf("%q gave %q, and that gave %q, %v", in, got, again, err)
		}
		if strings.Trim(got, "abcdefghijklmnopqrstuvwxyz0123456789_-.:[]") != "" {
			t.Errorf("%q gave %q, which has other characters than an address", in, got)
		}
	})
}
