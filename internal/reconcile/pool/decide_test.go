package pool

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/goal"
)

var defaults = goal.Defaults{Release: goal.DefaultRelease("v1.34.3", config.DefaultConfig().Artifacts)}

// rack is a pool and its Machines, which do as they are told when progress is called.
type rack struct {
	*testing.T
	pool     *v1alpha3.MachinePool
	machines []v1alpha3.Machine
	nodes    map[string]*corev1.Node
	now      time.Time
}

func newRack(t *testing.T, replicas int, zones ...int) *rack {
	r := &rack{T: t, nodes: map[string]*corev1.Node{}, now: time.Unix(1e9, 0), pool: &v1alpha3.MachinePool{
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
	return v1alpha3.MachineStatus{Host: &v1alpha3.HostFacts{}}
}

func (r *rack) pass() (moved string) {
	r.now = r.now.Add(time.Second)
	seen := map[string]bool{}
	for _, mv := range Moves(r.observe()) {
		if seen[mv.Machine.Name] || mv.reason == v1alpha3.ReasonClaimed && mv.Machine.Status.Pool != "" && !mv.Machine.IsLeaving() {
			r.Fatalf("%s was chosen twice", mv.Machine.Name)
		}
		seen[mv.Machine.Name] = true
		mv.Machine.Status.Pool, mv.Machine.Status.Membership = r.pool.Name, mv.Membership
		moved += fmt.Sprint(mv.reason, " ", mv.Machine.Name, "; ")
	}
	return strings.TrimSuffix(moved, "; ")
}

func (r *rack) progress(m *v1alpha3.Machine) {
	switch s := &m.Status; {
	case s.Membership.Leaving:
		aside := s.Membership.SetAside
		*s = asSpare()
		delete(r.nodes, m.Name)
		s.Membership.SetAside = aside
	case s.Pool != "" && s.Applied == nil:
		g := goal.For(m, r.pool, defaults).Goal
		s.Applied, s.ObservedSettingsVersion = &v1alpha3.Applied{Settings: g.Settings, Release: g.Release}, g.Version()
		r.report(m.Name, corev1.ConditionTrue)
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

func (r *rack) observe() Observation {
	orphans := r.pool.DeletionTimestamp != nil && r.pool.Spec.DeletionPolicy == v1alpha3.DeletionOrphan
	return Observation{Now: r.now, Pool: r.pool, Defaults: defaults, Machines: r.machines, Nodes: r.nodes, Orphans: orphans}
}

func (r *rack) roster() roster { return newRoster(r.observe()) }

func (r *rack) get(name string) *v1alpha3.Machine {
	return &r.machines[slices.IndexFunc(r.machines, func(m v1alpha3.Machine) bool { return m.Name == name })]
}

func (r *rack) report(name string, ready corev1.ConditionStatus) {
	r.nodes[name] = &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(r.now)}}}}
}

func (r *rack) sicken(name string) { r.report(name, corev1.ConditionUnknown) }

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
		later()
		r.expect("") // it has not had its turn yet
		r.get("a0").Status.Membership.Remedy = &v1alpha3.Remedy{Action: action, Since: metav1.NewTime(r.now), Done: true}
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

func TestMembersWhoseResetHasNotBegunAreTakenBack(t *testing.T) {
	for name, undo := range map[string]func(*v1alpha3.MachinePool){
		"scaled up again":       func(p *v1alpha3.MachinePool) { *p.Spec.Replicas = 4 },
		"scaled up, and paused": func(p *v1alpha3.MachinePool) { *p.Spec.Replicas, p.Spec.Paused = 4, true },
		"deleted as an orphan": func(p *v1alpha3.MachinePool) {
			p.DeletionTimestamp, p.Spec.DeletionPolicy = &metav1.Time{}, v1alpha3.DeletionOrphan
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t, 4, 4)
			r.settle()
			*r.pool.Spec.Replicas = 0
			r.expect("Released a0; Released a1; Released a2; Released a3")
			r.get("a0").Status.Disruption = &v1alpha3.Disruption{Kind: v1alpha3.DisruptionLeave, Harm: v1alpha3.HarmWipe, Stage: v1alpha3.StageApplying}
			r.get("a1").Status.Disruption = &v1alpha3.Disruption{Kind: v1alpha3.DisruptionLeave, Harm: v1alpha3.HarmWipe, Stage: v1alpha3.StageDraining}
			r.get("a2").Annotations = map[string]string{v1alpha3.RemoveAnnotation: ""}
			undo(r.pool)
			r.expect("Claimed a1; Claimed a3")
			if r.get("a1").IsLeaving() || r.get("a3").IsLeaving() {
				t.Error("they are still leaving")
			}
		})
	}
}

func TestOnlyARollbackThatIsTheSettingsFaultHaltsThePool(t *testing.T) {
	for fault, halts := range map[v1alpha3.Fault]bool{v1alpha3.FaultSettings: true, v1alpha3.FaultHost: false, v1alpha3.FaultOutage: false} {
		r := newRack(t, 2, 2)
		r.settle()
		r.pool.Spec.Template.MaxPods = 9
		m := r.get("a0")
		m.Status.RolledBack = &v1alpha3.RolledBack{Settings: goal.For(m, r.pool, defaults).Goal.Settings, Message: "it broke", Fault: fault}
		if halted := decide(r.observe()).halted; strings.Contains(halted, "machina retry a0: it broke") != halts {
			t.Errorf("with the fault %q: %q", fault, halted)
		}
	}
}

func TestAPoolIsReadyAndUpToDateOnlyOnceThatIsSo(t *testing.T) {
	r := newRack(t, 2, 2)
	r.settle()
	conditions := func(o Observation) string {
		s := decide(o).status()
		return fmt.Sprint(meta.IsStatusConditionTrue(s.Conditions, v1alpha3.ConditionReady), meta.IsStatusConditionTrue(s.Conditions, v1alpha3.ConditionUpToDate))
	}
	first := &r.get("a0").Status
	first.Verification = v1alpha3.NewVerification(metav1.NewTime(r.now))
	if got := conditions(r.observe()); got != "false false" {
		t.Errorf("before a member's test pod has started: %s", got)
	}
	first.Verification.Result, first.Applied.JoinedWith = v1alpha3.VerificationPassed, &v1alpha3.Link{Endpoint: "https://first"}
	moved := r.observe()
	moved.Defaults.Link.Endpoint = "https://second"
	if got := conditions(r.observe()) + ", " + conditions(moved); got != "true true, true false" {
		t.Errorf("after it, and once the cluster has moved: %s", got)
	}
}
