package gate

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
)

func TestPercentagesRoundTowardsCaution(t *testing.T) {
	parse := func(text string) *intstr.IntOrString {
		if text == "" {
			return nil
		}
		return new(intstr.Parse(text))
	}
	for strategy, want := range map[[2]string]Limits{
		{"", ""}: {1, 0}, {"29%", ""}: {2, 0}, {"5%", ""}: {1, 0}, {"", "11%"}: {0, 2}, {"5%", "1"}: {0, 1}, {"3", "2"}: {3, 2},
	} {
		pool := &v1alpha3.MachinePool{Spec: v1alpha3.MachinePoolSpec{Strategy: v1alpha3.Strategy{MaxUnavailable: parse(strategy[0]), MaxSurge: parse(strategy[1])}}}
		if got := LimitsOf(pool, 10); got != want {
			t.Errorf("%v of 10: %+v", strategy, got)
		}
	}
}
