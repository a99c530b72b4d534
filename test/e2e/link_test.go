package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

// The link has no limit on its speed, so a small file crosses it quickly. Only SSH's window slows a large one.
func TestADistantHostGetsItsProgramsCompressed(t *testing.T) {
	t.Parallel()
	h := newMember(t, lab.HostOptions{})
	relay, err := lab.Delayed(h.IP+":22", 100*time.Millisecond)
	expect.NoError(t, err)
	t.Cleanup(func() { relay.Close() })
	h.m.Spec.SSH.Host = relay.Addr().String()
	create(t, h.m)

	log := h.installed(t)
	_, sizes, _ := strings.Cut(log, "sent ")
	var programs, wire float64
	if _, err := fmt.Sscanf(sizes, "%f MiB, as %f MiB on the wire", &programs, &wire); err != nil || wire > programs/2 {
		t.Fatalf("%.1f MiB were sent as %.1f (%v), want less than half:\n%s", programs, wire, err, log)
	}
}
