package machine

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reconcile/budget"
	"unbounded-kube.io/machina/internal/reconcile/disruption"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
	"unbounded-kube.io/machina/internal/reconcile/operation"
	"unbounded-kube.io/machina/internal/reconcile/verify"
)

type notice = disruption.Notice

// plan is what to do about a Machine.
type plan struct {
	// The observation as it is to be: machine has the new metadata and status, and memory what to keep.
	observation
	effects
}

// effects are the parts of a plan that are not stored in the Machine.
type effects struct {
	// start is the operation to run, for request. cancel ends the one that is running.
	start   *started
	request provision.Request
	cancel  bool
	// awaitsSlot keeps the Machine's place with the runner.
	awaitsSlot bool

	// entry is the Machine in the budget. reserve must succeed first, and waiting keeps its place in the queue.
	entry            budget.Entry
	reserve, waiting *budget.Request
	evict            *disruption.Eviction
	// turn must be reserved too, for a MachineOperation that begins. awaitsTurns are those that have no room.
	turn        *operation.Request
	awaitsTurns []operation.Request
	// prove is the proof that should be under way.
	prove *verify.Request

	// patchedNode is the Node as it should be, if it is not. changesLabels says that its labels or taints differ.
	patchedNode   *corev1.Node
	changesLabels bool
	deleteNode    bool
	revokeToken   bool

	log          logs.Change
	logIsRoutine bool
	runLogs      []runLog
	events       []disruption.Event
	// failed is the reason of a failure that is new in this pass.
	failed v1alpha3.Reason
	// wakeAt is when to look again if no event comes first.
	wakeAt time.Time
}

// decision is a plan in the making.
type decision struct {
	plan
	goal.Declared
	status *v1alpha3.MachineStatus // the machine's
	before v1alpha3.MachineStatus
	inputs inputs
	// result is that of the operation which has just ended.
	result *disruption.Result
	// blockedBy is why the host is not being moved to its goal, and progress what a disruption is busy with.
	blockedBy, progress notice
}

// decide does no I/O, and gives the same plan for the same observation.
func decide(o observation) plan {
	d := &decision{plan: plan{observation: o}, before: o.machine.Status}
	d.machine = o.machine.DeepCopy()
	d.status = &d.machine.Status
	d.noticeReplacedStatus()
	d.restoreMetadata()
	d.recordOperation()
	d.Declared = goal.For(d.machine, d.pool, d.defaults)
	if d.before.Applied == nil && d.status.Applied != nil && d.status.ProviderID == "" && d.node == nil {
		d.chooseProviderID() // for a pool's member whose status was lost
	}
	d.inputs = d.hashInputs()
	d.recordOutcome()
	d.followNode()
	d.offerToPools()
	d.assumeHooksRan()
	d.recordProof()
	d.recordScript()
	d.tidyRuns()
	d.status.NextWindow = nil

	switch {
	case d.deleting() && (d.machine.Spec.DeletionPolicy == v1alpha3.DeletionOrphan || d.uninstalling):
		d.orphan()
	case d.machine.Spec.Paused:
		d.cancel, d.memory.engine = d.running(), disruption.Memory{}
		d.blockedBy = notice{Reason: v1alpha3.ReasonPaused, Message: "paused; unset spec.paused to continue"}
	default:
		d.cancel = d.running() && d.task.Note.inputs.plain != d.inputs.plain
		d.advance()
	}
	d.followSettling()
	d.announceRuns()
	d.summarize()
	if !d.isGone() {
		d.entry = budget.EntryOf(d.machine, d.nodeAsPatched(), d.Declared)
	}
	return d.plan
}

func (d *decision) advance() {
	s := d.status
	switch {
	case d.machine.IsLeaving() && !d.hasNodeToRemove():
		d.removeWithoutNode()
		return
	case s.Applied != nil && s.Disruption == nil && d.nameTaken != "" && !d.machine.IsLeaving():
		d.block(notice{Reason: v1alpha3.ReasonNodeNameTaken, Message: d.nameTaken})
		return
	}
	d.clearRollBack()
	p := d.disrupt()
	switch {
	case p.Removed:
		d.finishRemoval()
	case d.isRunningScript():
		d.runScript()
	case p.Run != nil:
		d.run(p.Run, p.For)
	case d.machine.IsLeaving():
	case d.isLeftAlone():
		d.succeed()
	case d.machine.Spec.OutOfService != nil:
	case s.Applied == nil && (s.Disruption == nil || s.Disruption.Kind == v1alpha3.DisruptionRepave):
		d.join()
	case s.Applied != nil && s.Disruption == nil:
		if !d.runScript() {
			d.keepSteady()
		}
	}
	if d.backingOff() {
		d.wake(s.NextAttemptTime.Time)
	}
	d.syncNode(p.Node)
	d.planProof(p.Prove)
}

// disrupt gives the engine its turn, and takes its plan into this one.
func (d *decision) disrupt() disruption.Plan {
	p := disruption.Advance(disruption.Input{
		Now: d.now, Config: d.config, Machine: d.machine, Pool: d.pool, Node: d.node, Declared: d.Declared,
		ServerVersion: d.defaults.Release.Kubernetes, Budget: d.budget, Host: d.memory.host, Memory: d.memory.engine,
		Inputs: d.inputs.plain, Busy: d.running() || d.isRunningScript(), Result: d.result, BackingOff: d.backingOff(),
		CordonRefused: d.refused.cordon, OnlyJoins: d.onlyJoins, Sources: d.defaults.Sources, Turn: d.drainingTurn(),
	})
	*d.status, d.memory.engine = p.Status, p.Memory
	d.reserve, d.waiting, d.evict = p.Reserve, p.Waiting, p.Evict
	d.blockedBy, d.progress, d.events = p.BlockedBy, p.Progress, append(d.events, p.Events...)
	if p.Reserve != nil && p.Status.Disruption != nil {
		d.takeTurn(p.Status.Disruption.Run)
	}
	if p.Node == disruption.DeleteNode {
		d.deleteNode, d.node = true, nil
	}
	// What the engine has just done changes the goal's defaults, and ends a remedy.
	d.Declared = goal.For(d.machine, d.pool, d.defaults)
	if !p.WakeAt.IsZero() {
		d.wake(p.WakeAt)
	}
	if p.Refused != "" {
		d.fail(p.Refusal, d.inputs.plain)
		d.status.Failure.Disruption = p.Refused
	}
	if p.WasDrained && d.status.Failure != nil {
		d.retryAfter(d.doubling(d.config.Requeue.Failed, longestBackoffAfterDrain))
	}
	if p.Ended && d.status.Failure == nil {
		d.status.Attempts = 0
	}
	if p.Ended && (d.result == nil || d.result.For.Stage != v1alpha3.StageCommitting && d.result.Err == nil) {
		d.memory.inspectedAt = time.Time{} // to tell the host, and prune what it no longer needs
	}
	if now, was := d.status.Disruption, d.before.Disruption; now != nil && now.Cause != "" && (was == nil || was.Cause == "") {
		d.noteFailureInLog()
	}
	return p
}

// run starts an operation, unless one is running or the last has failed too recently.
func (d *decision) run(op provision.Operation, purpose disruption.Purpose) {
	switch {
	case d.running():
	case d.backingOff() && !d.onlyOneKindBacksOff():
	case d.queued && d.memory.queuedWith == d.inputs.plain:
		d.awaitsSlot = true
	default:
		d.startNow(op, purpose)
	}
}

func (d *decision) startNow(op provision.Operation, purpose disruption.Purpose) {
	mints := registers(op) && (d.Spec == nil || d.Spec.BootstrapTokenRef == nil)
	// A controller that died while the host was joining has not revoked its token.
	mayHaveLeftToken := !d.memory.hasRun && d.holdsHost() && (d.before.Applied == nil || d.before.Disruption != nil)
	d.start = &started{operation: op, purpose: purpose, inputs: d.inputs, at: d.now, hadNode: d.node != nil, mayLeaveToken: mints || mayHaveLeftToken}
	d.request = provision.Request{
		Owner: provision.OwnerOf(d.machine),
		Node:  provision.NodeState{Ready: nodes.IsReady(d.node), Live: nodes.IsLive(d.node), BootID: nodes.BootID(d.node), Address: nodes.Address(d.node)},
	}
	if d.node != nil {
		d.request.Node.Exists, d.request.Node.ProviderID = true, d.node.Spec.ProviderID
	}
	if d.RepaveGoal != nil {
		d.request.Secrets = d.RepaveGoal.Secrets
	}
	if d.Spec != nil {
		d.request.Proxy = d.Spec.Proxy
	}
	if _, joins := op.(provision.Join); joins && d.memory.queuedWith != d.inputs.plain {
		d.memory.joinBegan = d.now
	}
	d.memory.queuedWith, d.memory.loggedAt = "", d.now
}

// registers reports whether an operation may give the host a token.
func registers(op provision.Operation) bool {
	switch op.(type) {
	case provision.Join, provision.Rejoin:
		return true
	}
	return false
}

func (p *plan) wake(at time.Time) {
	if p.wakeAt.IsZero() || at.Before(p.wakeAt) {
		p.wakeAt = at
	}
}

// isGone reports whether machina is through with a Machine that is being deleted.
func (p *plan) isGone() bool { return p.deleting() && !p.holdsHost() && !p.running() }

func (p *plan) nodeAsPatched() *corev1.Node {
	if p.patchedNode != nil {
		return p.patchedNode
	}
	return p.node
}

func (d *decision) stamp() metav1.Time { return metav1.NewTime(d.now.Truncate(time.Second)) }
