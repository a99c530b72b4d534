package machine

import (
	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"unbounded-kube.io/machina/api/v1alpha3"
)

const (
	joinPriority = 1
	// Only so much news of joins goes ahead each second, after a first burst. Otherwise thousands of joins
	// would keep cordoned nodes waiting past their deadlines.
	aheadPerSecond, aheadBurst = 5, 50
)

// joinsFirst is a queue in which a few joins do not wait behind a rollout.
type joinsFirst struct {
	priorityqueue.PriorityQueue[ctrl.Request]
	memories  *memories
	clock     clock.PassiveClock
	allowance *rate.Limiter
}

func newJoinsFirst(queue priorityqueue.PriorityQueue[ctrl.Request], memories *memories, clock clock.PassiveClock) *joinsFirst {
	return &joinsFirst{queue, memories, clock, rate.NewLimiter(aheadPerSecond, aheadBurst)}
}

func (q *joinsFirst) Add(item ctrl.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, item) }

func (q *joinsFirst) AddWithOpts(opts priorityqueue.AddOpts, items ...ctrl.Request) {
	// A retry is added with the priority that its last pass had, which it does not keep.
	asked := min(0, ptr.Deref(opts.Priority, 0))
	isNews := asked == 0 && opts.After == 0 && !opts.RateLimited
	for _, item := range items {
		opts.Priority = new(asked)
		if isNews && q.isJoining(item.Name) && q.allowance.AllowN(q.clock.Now(), 1) {
			opts.Priority = new(joinPriority)
		}
		q.PriorityQueue.AddWithOpts(opts, item)
	}
}

func (q *joinsFirst) isJoining(name string) bool {
	switch q.memories.get(name).phase {
	case "", v1alpha3.PhasePending, v1alpha3.PhaseProvisioning, v1alpha3.PhaseJoining:
		return true
	default:
		return false
	}
}
