package machine

import (
	"fmt"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"unbounded-kube.io/machina/api/v1alpha3"
)

func newTestQueue(t *testing.T) (*joinsFirst, *clocktesting.FakePassiveClock) {
	clock := clocktesting.NewFakePassiveClock(time.Unix(0, 0))
	q := newJoinsFirst(priorityqueue.New[ctrl.Request](""), newMemories(), clock)
	t.Cleanup(q.ShutDown)
	return q, clock
}

func TestOnlyNewsOfAJoinGoesAhead(t *testing.T) {
	for name, c := range map[string]struct {
		phase v1alpha3.Phase
		opts  priorityqueue.AddOpts
		want  int
	}{
		"a new Machine":         {want: joinPriority},
		"an install":            {phase: v1alpha3.PhaseProvisioning, want: joinPriority},
		"a new Node":            {phase: v1alpha3.PhaseJoining, want: joinPriority},
		"an upgrade":            {phase: v1alpha3.PhaseUpdating},
		"a failed join":         {phase: v1alpha3.PhaseFailed},
		"a dead host":           {v1alpha3.PhasePending, priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, handler.LowPriority},
		"a timer of a join":     {v1alpha3.PhaseJoining, priorityqueue.AddOpts{After: time.Millisecond, Priority: new(joinPriority)}, 0},
		"a pass that is redone": {v1alpha3.PhaseJoining, priorityqueue.AddOpts{RateLimited: true, Priority: new(joinPriority)}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			q, _ := newTestQueue(t)
			q.memories.put("m", memory{uid: "m", phase: c.phase})
			q.AddWithOpts(c.opts, request("m"))
			if _, got, _ := q.GetWithPriority(); got != c.want {
				t.Errorf("priority %d, want %d", got, c.want)
			}
		})
	}
}

func TestThousandsOfJoinsDoNotHoldUpARollout(t *testing.T) {
	q, clock := newTestQueue(t)
	q.memories.put("cordoned", memory{uid: "cordoned", phase: v1alpha3.PhaseUpdating})
	q.Add(request("cordoned"))
	for i := range 2000 {
		clock.SetTime(time.Unix(int64(i/1000), 0))
		q.Add(request(fmt.Sprint("new-", i)))
	}
	if n := q.Len(); n != 2001 {
		t.Fatalf("%d Machines are queued", n)
	}
	ahead := 0
	for next, _ := q.Get(); next.Name != "cordoned"; next, _ = q.Get() {
		ahead++
	}
	if want := aheadBurst + aheadPerSecond; ahead != want {
		t.Errorf("%d joins went ahead in one second, want %d", ahead, want)
	}
}
