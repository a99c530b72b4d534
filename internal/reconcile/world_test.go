package reconcile

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/budget"
	"unbounded-kube.io/machina/internal/reconcile/drain"
	"unbounded-kube.io/machina/internal/reconcile/goals"
	"unbounded-kube.io/machina/internal/reconcile/runner"
)

// brokenVersion is a kubelet that never reports.
const brokenVersion = "v1.34.66"

// world is a model of a cluster and its hosts, with a clock of its own, around the real decide and the real admitter.
type world struct {
	*testing.T
	rng      *rand.Rand
	now      time.Time
	config   config.Config
	admitter *budget.Admitter
	sites    []*site
}

// site is one Machine with its host, its Node and the controller's memory of it.
type site struct {
	machine *v1alpha3.Machine // nil once it is gone
	node    *corev1.Node

	record              *provision.Record
	boot                int
	started             time.Time
	mustRegister        bool
	sshDown, poweredOff bool

	memory  memory
	task    *runner.Task[note]
	request provision.Request
	cancel  bool
}

func newWorld(t *testing.T, seed uint64, machines, maxUnavailable int) *world {
	w := &world{T: t, rng: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), config: config.DefaultConfig()}
	w.config.MaxUnavailable = intstr.FromInt(maxUnavailable)
	for i := range machines {
		name := fmt.Sprint("m", i)
		w.sites = append(w.sites, &site{machine: &v1alpha3.Machine{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Generation: 1},
			Spec:       v1alpha3.MachineSpec{Kubernetes: &v1alpha3.KubernetesSpec{}},
		}})
	}
	w.restartController()
	return w
}

func (w *world) restartController() {
	w.admitter = budget.New(func(string) {})
	for _, s := range w.sites {
		if s.task, s.memory = nil, (memory{uid: "kept", lookedAt: w.now}); s.machine != nil {
			if s.machine.Status.Host == nil {
				s.memory.lookedAt = time.Time{}
			}
			w.admitter.Observe(s.machine.Name, ledgerEntry(s.machine, s.node), false)
		}
	}
}

// pass is Reconcile. With lose, the controller's writes fail after the Node's.
func (w *world) pass(s *site, lose bool) {
	if s.machine == nil {
		return
	}
	mem := s.memory
	f := facts{
		now: w.now, config: &w.config, today: goals.Defaults{Release: provision.DefaultRelease("v1.34.3", w.config.Artifacts)},
		machine: s.machine.DeepCopy(), node: s.node.DeepCopy(), task: s.task, memory: &mem, admitter: w.admitter,
	}
	if d := s.machine.Status.Disruption; d != nil && d.Stage == v1alpha3.StageDraining && s.node != nil && s.node.Spec.Unschedulable {
		f.drain = &drain.Result{Done: w.rng.IntN(2) == 0}
	}
	d := decide(f)
	w.checkPlan(s, d)
	s.cancel = s.cancel || d.cancel
	if d.patchedNode != nil {
		s.node = d.patchedNode
	}
	if d.deleteNode {
		s.node = nil
	}
	if lose {
		return
	}
	s.machine, s.memory = d.machine, mem
	if d.hold {
		s.machine.Finalizers = []string{v1alpha3.Finalizer}
	}
	if d.release {
		w.admitter.Observe(s.machine.Name, budget.Entry{}, false)
		s.machine, s.task = nil, nil
		return
	}
	w.admitter.Observe(s.machine.Name, ledgerEntry(s.machine, d.node), d.awaitsGrant)
	if s.task != nil && s.task.Done {
		s.task = nil
	}
	if d.start != "" {
		s.task, s.cancel = &runner.Task[note]{Note: note{operation: d.start, inputs: d.inputs, hadNode: d.node != nil, mints: true}}, false
		s.request = provision.Request{Machine: s.machine.DeepCopy(), Goal: d.goal, NodeReady: isReady(d.node)}
	}
}

// finishOperation ends the running operation. With cut, the host carries it out and the answer is lost.
func (w *world) finishOperation(s *site, cut bool) {
	t := s.task
	if t == nil || t.Done {
		return
	}
	t.Done = true
	switch {
	case s.cancel && w.rng.IntN(2) == 0:
		t.Err = context.Canceled
	case s.sshDown || s.poweredOff:
		t.Err = failure.Errorf(v1alpha3.ReasonUnreachable, "no answer")
	default:
		registered := w.carryOut(s, t.Note.operation, s.request)
		t.Report = provision.Report{LoggedIn: true}
		if cut {
			t.Err = failure.Errorf(v1alpha3.ReasonConnectionLost, "cut")
			return
		}
		t.Report.Host, t.Report.KubeletStarted, t.Report.Registered = &v1alpha3.HostFacts{}, s.started, registered
		if s.record != nil {
			t.Report.Record = new(*s.record)
		}
	}
}

// carryOut does to the record what package provision does.
func (w *world) carryOut(s *site, op provision.Operation, req provision.Request) (registered bool) {
	r, m := s.record, req.Machine
	var install provision.Install
	if g := req.Goal; g != nil {
		install = provision.Install{Settings: g.Settings, Release: g.Release}
	}
	switch {
	case op == provision.Join && r == nil && s.machine.DeletionTimestamp == nil:
		s.machine.Finalizers = []string{v1alpha3.Finalizer}
		s.record = &provision.Record{Node: m.Name, State: provision.Joined, Applied: install, Operations: m.Spec.Operations}
	case op == provision.Reset:
		s.record = nil
		return false
	case r == nil || op == provision.Join:
		return false
	case op == provision.Look || op == provision.Stage:
		if a := m.Status.Applied; a != nil && a.Settings == r.Applied.Settings {
			r.Previous, r.RolledBack = nil, m.Status.RolledBack
		}
		if op == provision.Stage {
			r.Staged = &install
		}
		return false
	case op == provision.Rejoin && req.Goal != nil:
		r.Applied, r.Previous = install, nil
	case op == provision.Switch && r.Applied != install:
		r.Applied, r.Previous, r.Staged = install, new(r.Applied), nil
	case op == provision.RollBack && r.Previous != nil:
		r.Applied, r.Previous = *r.Previous, nil
	case op == provision.Reboot && m.Spec.Operations.RebootCounter > r.Operations.RebootCounter:
		r.Operations.RebootCounter, r.RebootFrom = m.Spec.Operations.RebootCounter, fmt.Sprint(s.boot)
		s.boot++
	case op != provision.Rejoin:
		return false
	}
	w.now = w.now.Add(time.Second)
	s.started, s.mustRegister = w.now.Truncate(time.Second), true
	return op == provision.Join || op == provision.Rejoin
}

func (s *site) works() bool {
	return s.record != nil && !s.poweredOff && s.record.Applied.Release.Kubernetes != brokenVersion
}

// heartbeat is kubelet reporting, or the cluster noticing that it does not.
func (w *world) heartbeat(s *site) {
	if s.node == nil && s.works() && s.mustRegister {
		s.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(w.rng.Uint64()))}}
	}
	switch {
	case s.node == nil:
	case s.works():
		s.mustRegister = false
		s.node.Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: s.record.Applied.Release.Kubernetes, BootID: fmt.Sprint(s.boot)}
		s.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(w.now)}}
	default:
		s.node.Status.Conditions[0].Status = corev1.ConditionUnknown
	}
	if s.machine != nil {
		w.pass(s, false) // the Node's event
	}
}
