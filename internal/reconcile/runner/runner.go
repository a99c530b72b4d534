// Package runner runs operations on hosts in the background, at most one for each Machine,
// so that Reconcile never waits on a host.
//
// Installing takes a slot, which a host is given only once it has answered. An operation that finds none free ends, holding
// no connection, and its Machine is woken when it has been given one. Dead hosts therefore never keep a live one waiting.
package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"unbounded-kube.io/machina/internal/metrics"
	"unbounded-kube.io/machina/internal/provision"
)

// Task is an operation that is running, or has ended and not yet been forgotten.
// Note is whatever its starter needs in order to make sense of the result.
type Task[Note any] struct {
	Note     Note
	Progress provision.Progress
	Done     bool
	Report   provision.Report
	Err      error

	cancel context.CancelFunc
}

// Runner is safe for concurrent use, one caller per Machine.
type Runner[Note any] struct {
	wake, wakeLast func(machine string)
	clock          clock.WithDelayedExecution

	mu      sync.Mutex
	tasks   map[string]*Task[Note]
	running int
	slots   slots
}

// New returns a Runner that calls wake whenever there is news for a Machine, or wakeLast if the news is only that
// its login has failed. Neither may block.
func New[Note any](slotCount int, wake, wakeLast func(machine string)) *Runner[Note] {
	return &Runner[Note]{
		wake: wake, wakeLast: wakeLast, clock: clock.RealClock{}, tasks: map[string]*Task[Note]{},
		slots: slots{size: slotCount, holders: map[string]bool{}, queued: map[string]bool{}},
	}
}

// Start runs an operation until it returns, is cancelled, or ctx ends. The Machine must have no task.
// goesFirst puts it before the others, if it has to queue.
func (r *Runner[Note]) Start(ctx context.Context, machine string, note Note, goesFirst bool, run func(context.Context) (provision.Report, error)) {
	ctx, cancel := context.WithCancel(ctx)
	task := &Task[Note]{Note: note, cancel: cancel}
	r.change(func() {
		r.slots.dequeue(machine)
		r.tasks[machine] = task
		r.running++
	})
	go func() {
		defer cancel()
		report, err := runSafely(ctx, run)
		if err != nil && ctx.Err() != nil {
			err = context.Canceled
		}
		r.change(func() {
			task.Done, task.Report, task.Err, task.Progress = true, report, err, provision.Progress{}
			r.running--
			if errors.Is(err, ErrQueued) {
				r.slots.enqueue(machine, goesFirst)
			}
			r.slots.release(machine, r.wake)
		})
		if err != nil && !report.LoggedIn && !errors.Is(err, context.Canceled) {
			r.wakeLast(machine)
		} else {
			r.wake(machine)
		}
	}()
}

// runSafely keeps what one host says from ending the process, whatever it sets off.
func runSafely(ctx context.Context, run func(context.Context) (provision.Report, error)) (report provision.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("machina failed while working on this host (%.200v); please report it, with the controller's log", cause)
			logr.FromContextOrDiscard(ctx).Error(err, "An operation panicked", "stack", string(debug.Stack()))
		}
	}()
	return run(ctx)
}

// firstNewsDelay lets short operations, and a join's claim on its Machine, end before progress is worth a write.
const firstNewsDelay = 500 * time.Millisecond

// Tell is for a running operation. It wakes the Machine only for the first news: the rest is read at intervals.
func (r *Runner[Note]) Tell(machine string, progress provision.Progress) {
	r.mu.Lock()
	task := r.tasks[machine]
	first := task != nil && task.Progress.Step == ""
	if task != nil && !task.Done {
		task.Progress = progress
	}
	r.mu.Unlock()
	if first {
		r.clock.AfterFunc(firstNewsDelay, func() { r.wake(machine) })
	}
}

// Annotate is for a running operation. It changes its note.
func (r *Runner[Note]) Annotate(machine string, change func(*Note)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.tasks[machine].Note)
}

// Get returns a copy of the Machine's task, or nil.
func (r *Runner[Note]) Get(machine string) *Task[Note] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if task := r.tasks[machine]; task != nil {
		return new(*task)
	}
	return nil
}

// Running counts the operations that have not ended.
func (r *Runner[Note]) Running() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running
}

// Cancel asks the Machine's operation to end. The Machine is woken when it has.
func (t *Task[Note]) Cancel() { t.cancel() }

// Forget drops a task that has ended, once its result is stored.
func (r *Runner[Note]) Forget(machine string) { r.change(func() { delete(r.tasks, machine) }) }

func (r *Runner[Note]) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	metrics.Operations.WithLabelValues("running").Set(float64(r.running))
	metrics.Operations.WithLabelValues("queued").Set(float64(len(r.slots.queued)))
}
