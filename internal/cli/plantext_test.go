package cli

import (
	"testing"

	"unbounded-kube.io/machina/internal/reconcile/forecast"
	"unbounded-kube.io/machina/test/expect"
)

func TestAPlanDoesNotCountWhatIsStuckAsUnchanged(t *testing.T) {
	var r planReport
	r.Machines = []forecast.Machine{
		{Name: "a", Action: forecast.Restart},
		{Name: "b", Action: forecast.Nothing},
		{Name: "c", Action: forecast.Nothing, Obstacle: forecast.Obstacle{Blocked: "d is down"}},
		{Name: "e", Action: forecast.Nothing, Obstacle: forecast.Obstacle{Refused: "no such version"}},
	}
	expect.Contains(t, r.text(), "Machines: 1 refused, 1 blocked, 1 restart, 1 nothing\n")
}
