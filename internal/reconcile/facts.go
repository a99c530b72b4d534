package reconcile

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/budget"
	"unbounded-kube.io/machina/internal/reconcile/drain"
	"unbounded-kube.io/machina/internal/reconcile/goals"
	"unbounded-kube.io/machina/internal/reconcile/runner"
)

// facts are all that a decision about one Machine rests on.
type facts struct {
	now    time.Time
	config *config.Config
	today  goals.Defaults
	// machine is a copy, whose status the decision rewrites.
	machine *v1alpha3.Machine
	pool    *v1alpha3.MachinePool
	// node is the Machine's own. nameTaken says who else has its name.
	node      *corev1.Node
	nameTaken string
	// secrets is a hash of the SSH Secrets.
	secrets string
	// task is the operation that is running or has just ended.
	task   *runner.Task[note]
	queued bool
	memory *memory
	// drain is the result of this pass of a drain, if there was one.
	drain *drain.Result
	// uninstalling says that the CRD is being deleted.
	uninstalling bool
	admitter     admitter
}

type admitter interface {
	Admit(budget.Ask) (granted bool, waitingFor string)
	RolledBackBy(settings, except string) string
}

// note is what is kept with an operation while it runs.
type note struct {
	operation provision.Operation
	inputs    inputs
	// hadNode says that the Node existed before, and so did not get its labels and taints by registering.
	hadNode bool
	// mints says that a join would mint its token, and not use the operator's.
	mints bool
	// resumed says that an earlier controller died in mid-operation, perhaps leaving a token.
	resumed bool
	// written is the resourceVersion of the operation's own write to the Machine.
	written string
}

func (f *facts) holdsHost() bool {
	return controllerutil.ContainsFinalizer(f.machine, v1alpha3.Finalizer)
}

func (f *facts) deleting() bool { return f.machine.DeletionTimestamp != nil }

func leaving(m *v1alpha3.Machine) bool {
	return m.DeletionTimestamp != nil || m.Status.Membership.Leaving
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	if node != nil {
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady {
				return c
			}
		}
	}
	return corev1.NodeCondition{}
}

func isReady(node *corev1.Node) bool { return readyCondition(node).Status == corev1.ConditionTrue }

// lacksOnlyPodNetwork reads kubelet's message, which lists several causes in brackets.
func lacksOnlyPodNetwork(node *corev1.Node) bool {
	c := readyCondition(node)
	return c.Status == corev1.ConditionFalse && strings.HasPrefix(c.Message, "container runtime network not ready")
}

// ledgerEntry is a Machine as the budget sees it. Its Node speaks for a Machine that was restored without status.
func ledgerEntry(m *v1alpha3.Machine, node *corev1.Node) budget.Entry {
	s := m.Status
	e := budget.Entry{Pool: s.Pool, Joined: s.Applied != nil || node != nil, Granted: s.Disruption != nil, Leaving: leaving(m)}
	e.Down = e.Joined && !isReady(node)
	if node != nil {
		_, cordoned := node.Annotations[v1alpha3.CordonedAnnotation]
		e.Granted = e.Granted || cordoned
		if s.Applied == nil && s.Pool == "" && m.Spec.Kubernetes == nil {
			e.Pool = node.Labels[v1alpha3.PoolLabel]
		}
	}
	if d := s.Disruption; d != nil {
		e.MovingTo = d.Settings
		if d.Cause != "" {
			e.Broken = d.Settings
		}
	}
	if s.RolledBack != nil {
		e.Broken = s.RolledBack.Settings
	}
	if s.Applied != nil {
		if !e.Granted && !e.Down {
			e.Proven = s.Applied.Settings
		}
		if e.Broken == s.Applied.Settings && s.RolledBack != nil {
			e.Broken = "" // it was its own nodeIP that failed
		}
	}
	return e
}
