package lab

import (
	"context"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Patience is far more than anything takes on a busy machine. It turns a hang into an error.
const Patience = 3 * time.Minute

// Poll asks until done says so, for at most [Patience]. It asks less often as it waits, because on a small machine the
// answers take processor time from what is being waited for.
func Poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	pauses := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.2, Cap: 300 * time.Millisecond, Steps: math.MaxInt}
	return pauses.DelayFunc().Until(ctx, true, true, done)
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := Poll(ctx, done); err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
