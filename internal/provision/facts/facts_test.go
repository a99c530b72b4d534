package facts

import (
	"fmt"
	"testing"
	"time"

	"unbounded-kube.io/machina/internal/provision/reply"
)

func TestNodeIPPicksAnAddress(t *testing.T) {
	out := &reply.Replies{}
	fmt.Fprintln(out, "machina:address=eth0 10.0.0.7/24\nmachina:address=eth1 10.1.0.7/24\nmachina:address=eth1 fd00::7/64\nmachina:route_from=10.0.0.7")
	f := Read(out, time.Now(), time.Now())
	for _, c := range []struct{ nodeIP, inUse, want string }{
		{"", "", "10.0.0.7"}, {"", "10.1.0.7", "10.1.0.7"}, {"", "10.9.9.9", "10.0.0.7"}, {"eth1", "", "10.1.0.7"},
		{"fd00::/8", "", "fd00::7"}, {"FD00:0::7", "", "fd00::7"}, {"10.0.0.0/8", "", "10.0.0.7"}, {"10.2.0.7", "", ""},
		{"10.1.0.0/24,fd00::/64", "", "10.1.0.7,fd00::7"}, {"fd00::/64,10.0.0.0/8", "fd00::7,10.1.0.7", "fd00::7,10.1.0.7"}, {"10.1.0.7,fd01::/64", "", ""},
	} {
		if got, err := f.ChooseAddress(c.nodeIP, c.inUse); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: %s, %v", c, got, err)
		}
	}
}

func TestDisksAreSummedUpBySize(t *testing.T) {
	sectors := []string{"15628053168", "1875385008", "0", "nonsense", "1875385008", "-1", "7501476528"}
	if got := describeDisks(sectors); got != "2x960GB 1x3.84TB 1x8TB" {
		t.Errorf("got %q", got)
	}
}
