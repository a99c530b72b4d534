package gate

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// Limits are a pool's strategy as counts.
type Limits struct{ Unavailable, Surge int }

// LimitsOf scales a pool's strategy to the members that it has, or is to have if those are fewer.
func LimitsOf(pool *v1alpha3.MachinePool, members int) Limits {
	replicas := min(members, int(*cmp.Or(pool.Spec.Replicas, new(int32(members)))))
	s := pool.Spec.Strategy
	l := Limits{Unavailable: Scale(s.MaxUnavailable, replicas, false), Surge: Scale(s.MaxSurge, replicas, true)}
	if l.Surge == 0 {
		l.Unavailable = max(1, l.Unavailable)
	}
	return l
}

// Scale turns a count or a percentage, whose form has been checked, into a count. Absent is 0.
func Scale(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}
