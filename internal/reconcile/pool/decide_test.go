package pool

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/goals"
)

var today = goals.Defaults{Release: provision.DefaultRelease("v1.34.3", config.DefaultConfig().Artifacts)}

// rack is a pool and its Machines, which do as they are told when progress is called.
type rack struct {
	*testing.T
	pool     *v1alpha3.MachinePool
	machines []v1alpha3.Machine
	now      time.Time
}

func newRack(t *testing.T, replicas int, zones ...int) *rack {
	r := &rack{T: t, now: time.Unix(1e9, 0), pool: &v1alpha3.MachinePool{
		ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha3.MachinePoolSpec{Replicas: new(int32(replicas)), SpreadBy: "zone"},
	}}
	for zone, size := range zones {
		for i := range size {
			name := fmt.Sprintf("%c%d", 'a'+zone, i)
			r.machines = append(r.machines, v1alpha3.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{"zone": name[:1]}}, Status: asSpare()})
		}
	}
	return r
}

func asSpare() v1alpha3.MachineStatus {
	return v1alpha3.MachineStatus{Phase: v1alpha3.PhaseAvailable, Host: &v1alpha3.HostFacts{}}
}

func (r *rack) pass() (moved string) {
	r.now = r.now.Add(time.Second)
	seen := map[string]bool{}
	for _, mv := range decide(r.pool, r.machines, today, r.now).moves {
		if seen[mv.machine.Name] || mv.reason == v1alpha3.ReasonClaimed && mv.machine.Status.Pool != "" {
			r.Fatalf("%s was chosen twice", mv.machine.Name)
		}
		seen[mv.machine.Name] = true
		mv.machine.Status.Pool, mv.machine.Status.Membership = r.pool.Name, mv.membership
		moved += fmt.Sprint(mv.reason, " ", mv.machine.Name, "; ")
	}
	return strings.TrimSuffix(moved, "; ")
}

func (r *rack) progress(m *v1alpha3.Machine) {
	switch s := &m.Status; {
	case s.Membership.Leaving:
		aside := s.Membership.SetAside
		*s = asSpare()
		s.Membership.SetAside = aside
	case s.Pool != "" && s.Applied == nil:
		goal := goals.For(m, r.pool, today).Goal
		s.Phase, s.Applied, s.ObservedSettingsVersion = v1alpha3.PhaseReady, &v1alpha3.Applied{Settings: goal.Settings, Release: goal.Release}, goal.Version()
	}
}

func (r *rack) settle() {
	for r.pass(); ; {
		for i := range r.machines {
			r.progress(&r.machines[i])
		}
		if r.pass() == "" {
			return
		}
	}
}

func (r *rack) roster() roster { return newRoster(r.pool, r.machines, today) }

func (r *rack) get(name string) *v1alpha3.Machine {
	return &r.machines[slices.IndexFunc(r.machines, func(m v1alpha3.Machine) bool { return m.Name == name })]
}

func (r *rack) sicken(name string) {
	s := &r.get(name).Status
	s.Phase, s.Conditions = v1alpha3.PhaseDegraded, []metav1.Condition{{Type: v1alpha3.ConditionNodeReady, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(r.now)}}
}

func (r *rack) expect(want string) {
	r.Helper()
	if got := r.pass(); got != want {
		r.Fatalf("moved %q, want %q", got, want)
	}
}

// checkSpread fails if a zone that has a spare is more than one member behind another.
func (r *rack) checkSpread() {
	r.Helper()
	now, size := r.roster(), map[string]int{}
	for _, member := range now.members {
		size[member.Labels["zone"]]++
	}
	fullest := slices.Max(append(slices.Collect(maps.Values(size)), 0))
	for _, spare := range now.spares {
		if size[spare.Labels["zone"]] < fullest-1 {
			r.Fatalf("the zones hold %v, and %s is spare", size, spare.Name)
		}
	}
}

func TestScalingAndSurgingKeepTheCountTheBudgetAndTheSpread(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			r := newRack(t, 0, 1+rng.IntN(6), 1+rng.IntN(6), rng.IntN(6))
			r.pool.Spec.Strategy.DeletePolicy = []v1alpha3.DeletePolicy{v1alpha3.DeleteOldest, v1alpha3.DeleteNewest, v1alpha3.DeleteRandom}[rng.IntN(3)]
			var replicas int
			for i := range 4 {
				replicas = rng.IntN(len(r.machines) + 3 - i)
				*r.pool.Spec.Replicas = int32(replicas)
				r.settle()
				if got := len(r.roster().members); got != min(replicas, len(r.machines)) {
					t.Fatalf("%d members for %d replicas", got, replicas)
				}
				r.checkSpread()
			}

			surge := 1 + rng.IntN(3)
			r.pool.Spec.Strategy.MaxSurge, r.pool.Spec.Template.MaxPods = new(intstr.FromInt(surge)), 9
			for steps := 0; count(r.roster().members, host.isStale) > 0; steps++ {
				r.pass()
				now := r.roster()
				joining := count(now.members, func(h host) bool { return !h.ready })
				switch {
				case count(now.members, host.isReady) < replicas:
					t.Fatal("capacity dropped")
				case len(now.members)+len(now.leaving) > replicas+surge:
					t.Fatalf("%d members and %d leaving, for %d replicas and a surge of %d", len(now.members), len(now.leaving), replicas, surge)
				case joining > 1 && count(now.members, host.proves) == 0:
					t.Fatal("more than one went first")
				case steps > 5000:
					t.Fatal("the rollout does not end")
				}
				r.progress(&r.machines[rng.IntN(len(r.machines))])
			}
			r.settle()
			r.checkSpread()
		})
	}
}

func TestShrinkingTakesTheMarkedThenTheFailedThenTheStaleThenFollowsThePolicy(t *testing.T) {
	for policy, last := range map[v1alpha3.DeletePolicy]string{v1alpha3.DeleteOldest: "a0", v1alpha3.DeleteNewest: "a4"} {
		r := newRack(t, 0, 5)
		r.pool.Spec.Strategy.DeletePolicy = policy
		for range 5 {
			*r.pool.Spec.Replicas++
			r.settle()
		}
		r.get("a1").Status.Applied.Settings = "older"
		r.sicken("a2")
		r.get("a3").Annotations = map[string]string{v1alpha3.RemoveAnnotation: ""}
		*r.pool.Spec.Replicas = 1
		r.expect("Released a3; Released a2; Released a1; Released " + last)
	}
}

func TestRemediesComeInOrderAndNotAtAllWhenTooManyAreUnhealthy(t *testing.T) {
	r := newRack(t, 5, 6)
	r.settle()
	r.sicken("a0")
	later := func() { r.now = r.now.Add(10 * time.Minute) }
	later()
	r.expect("")

	r.pool.Spec.Remediation = &v1alpha3.Remediation{}
	for _, action := range []v1alpha3.RemedyAction{v1alpha3.RemedyRestart, v1alpha3.RemedyReboot} {
		r.expect("Remedy a0")
		if got := r.get("a0").Status.Membership.Remedy.Action; got != action {
			t.Fatalf("tried a %s, want a %s", got, action)
		}
		r.expect("")
		later()
	}
	r.sicken("a1")
	r.sicken("a2")
	r.expect("")
	r.pool.Spec.Remediation.MaxUnhealthy = new(intstr.FromString("60%"))
	r.expect("SetAside a0; Claimed a5")
}

func TestAPoolWaitsForMachinesThatMayBeItsMembers(t *testing.T) {
	r := newRack(t, 1, 2)
	r.get("a0").Finalizers, r.get("a0").Status = []string{v1alpha3.Finalizer}, v1alpha3.MachineStatus{}
	r.expect("")
	r.get("a0").Status.Failure = &v1alpha3.Failure{Reason: v1alpha3.ReasonUnreachable}
	r.expect("Claimed a1")
}

func TestWithoutReplicasAPoolTakesEveryMatch(t *testing.T) {
	r := newRack(t, 0, 2, 1)
	r.pool.Spec.Replicas, r.pool.Spec.Selector.MatchLabels = nil, map[string]string{"zone": "a"}
	r.expect("Claimed a0; Claimed a1")
	r.settle()
	r.get("a0").Labels = nil
	r.expect("")
}
