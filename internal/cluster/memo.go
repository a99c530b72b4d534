package cluster

import (
	"context"
	"math"
	"sync"
	"time"
)

const forGood = time.Duration(math.MaxInt64)

// memo asks one question on behalf of many callers, and remembers the answer for a while.
type memo[T any] struct {
	ask                               func(context.Context) (T, error)
	timeout, keepSuccess, keepFailure time.Duration

	mu   sync.Mutex
	last *answer[T]
}

// answer may be read once done is closed.
type answer[T any] struct {
	done  chan struct{}
	at    time.Time
	value T
	err   error
}

func newMemo[T any](ask func(context.Context) (T, error), timeout, keepSuccess, keepFailure time.Duration) *memo[T] {
	return &memo[T]{ask: ask, timeout: timeout, keepSuccess: keepSuccess, keepFailure: keepFailure}
}

func (m *memo[T]) get(ctx context.Context) (value T, err error) {
	a := m.current(ctx)
	select {
	case <-a.done:
		return a.value, a.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (m *memo[T]) current(ctx context.Context) *answer[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last != nil && !m.stale(m.last) {
		return m.last
	}
	a := &answer[T]{done: make(chan struct{})}
	m.last = a
	go func() {
		// The caller who happened to be first must not cancel the others' answer.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.timeout)
		defer cancel()
		a.value, a.err = m.ask(ctx)
		a.at = time.Now()
		close(a.done)
	}()
	return a
}

func (m *memo[T]) stale(a *answer[T]) bool {
	select {
	case <-a.done:
	default:
		return false
	}
	if a.err != nil {
		return time.Since(a.at) >= m.keepFailure
	}
	return time.Since(a.at) >= m.keepSuccess
}
