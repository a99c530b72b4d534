package runner

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"unbounded-kube.io/machina/internal/provision"
)

func TestAnOperationThatPanicsFailsAloneAndFreesItsSlot(t *testing.T) {
	woken := make(chan string, 1)
	wake := func(machine string) { woken <- machine }
	r := New[string](1, wake, wake)
	r.Start(t.Context(), "hostile", "", true, func(context.Context) (provision.Report, error) {
		if err := r.TakeSlot("hostile"); err != nil {
			return provision.Report{}, err
		}
		panic("no such field")
	})
	if task := r.Get(<-woken); !task.Done || task.Err == nil || !strings.Contains(task.Err.Error(), "no such field") {
		t.Errorf("it ended as %+v", task)
	}
	if err := r.TakeSlot("honest"); err != nil {
		t.Error(err)
	}
}

func TestAHostThatHangsInItsLoginLosesItsSlotToTheFirstJoinInTheQueue(t *testing.T) {
	woken, fake := make(chan string, 8), clocktesting.NewFakeClock(time.Now())
	wake := func(machine string) { woken <- machine }
	r := New[string](1, wake, wake)
	r.clock = fake
	for _, machine := range []string{"hangs", "update", "join"} {
		r.Start(t.Context(), machine, "", machine != "update", func(ctx context.Context) (provision.Report, error) {
			if err := r.Admit(machine); err != nil {
				return provision.Report{}, err
			}
			woken <- machine
			<-ctx.Done()
			return provision.Report{}, nil
		})
		if <-woken; r.Queued(machine) != (machine != "hangs") {
			t.Fatalf("%s is queued: %t", machine, r.Queued(machine))
		}
	}
	fake.Step(loginPatience)
	if next := <-woken; next != "join" || !r.Queued("update") || r.TakeSlot("hangs") == nil {
		t.Errorf("the slot went to %s", next)
	}
}

func TestOnlyTheNewsOfAFailedLoginGoesLast(t *testing.T) {
	for name, c := range map[string]struct {
		loggedIn bool
		err      error
		want     string
	}{
		"no login":      {false, errors.New("refused"), "last"},
		"a failed step": {true, errors.New("no space left"), "in turn"},
		"success":       {true, nil, "in turn"},
		"cancelled":     {false, context.Canceled, "in turn"},
	} {
		woken := make(chan string, 1)
		r := New[string](1, func(string) { woken <- "in turn" }, func(string) { woken <- "last" })
		r.Start(t.Context(), "m", "", true, func(context.Context) (provision.Report, error) {
			return provision.Report{LoggedIn: c.loggedIn}, c.err
		})
		if got := <-woken; got != c.want {
			t.Errorf("%s: it was woken %s", name, got)
		}
	}
}
