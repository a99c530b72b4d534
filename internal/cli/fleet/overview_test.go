package fleet

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
)

func TestALargeFleetFitsAScreenWithItsTroubleFirst(t *testing.T) {
	f := Snapshot{Machines: map[string]*v1alpha3.Machine{}}
	add := func(count int, phase v1alpha3.Phase, message func(host string) string) {
		for range count {
			n := len(f.Machines)
			m := &v1alpha3.Machine{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("n%04d", n)}}
			m.Spec.SSH.Host = fmt.Sprintf("10.0.%d.%d", n/250, n%250)
			m.Status.Phase, m.Status.Message, f.Machines[m.Name] = phase, message(m.Spec.SSH.Host), m
		}
	}
	add(900, v1alpha3.PhaseReady, func(string) string { return "" })
	add(99, v1alpha3.PhasePending, func(host string) string { return host + ":22 refused the connection" })
	add(1, v1alpha3.PhaseDegraded, func(string) string { return "the disk is full" })

	lines := strings.Split(f.Overview().Text(Layout{Height: 24}), "\n")
	for i, want := range []string{"n0999 Degraded - - - the disk is full", "n0900 and 98 more Pending - - - 10.0.3.150:22 refused the connection", "n0000 and 899 more Ready - - -"} {
		if got := strings.Join(strings.Fields(lines[3+i]), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if all := f.Overview().Text(Layout{Height: 24, All: true}); strings.Count(all, "\nn0") != 1000 {
		t.Error("--all does not list every Machine")
	}

	add(26, v1alpha3.PhaseFailed, func(string) string { return "fault " + string(rune('a'+len(f.Machines)-1000)) })
	if text := f.Overview().Text(Layout{Height: 24}); strings.Count(text, "\n") >= 24 || !strings.Contains(text, "1007 more are not shown") {
		t.Errorf("with more kinds of trouble than lines:\n%s", text)
	}
}
