package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// Outcome says whether a Machine has got where it was sent, or will not without help. was is how it was sent off.
type Outcome func(was, m *v1alpha3.Machine) (done, failed bool)

// Joined waits for the test pod too. A spare has joined once it is Available.
func Joined(was, m *v1alpha3.Machine) (done, failed bool) {
	s := m.Status
	if s.ObservedGeneration < was.Generation {
		return false, false
	}
	if s.Phase == v1alpha3.PhaseReady || s.Phase == v1alpha3.PhaseAvailable {
		return !s.Verification.IsPending(), m.Spec.Paused && s.Verification.IsPending()
	}
	return false, HasFailed(was, m)
}

// HasFailed does not take a failure from before the command for the answer.
func HasFailed(was, m *v1alpha3.Machine) bool {
	s := m.Status
	if s.ObservedGeneration < was.Generation {
		return false
	}
	v := s.Verification
	isHeldByIt := s.Drained != nil && v != nil && v.Result == v1alpha3.VerificationUnknown && v.Message != ""
	if (v.HasFailed() || isHeldByIt) && s.Disruption == nil && !reflect.DeepEqual(v, was.Status.Verification) {
		return true
	}
	isNew := s.NextAttemptTime == nil || !s.NextAttemptTime.Equal(was.Status.NextAttemptTime)
	passing := s.Failure != nil && s.Attempts < 4 && (s.Failure.Reason == v1alpha3.ReasonConnectionLost || s.Failure.Reason == v1alpha3.ReasonClusterError)
	return s.Failure != nil && s.Step == "" && isNew && !passing || m.Spec.Paused || m.DeletionTimestamp != nil
}

// Await shows the Machines' progress until each has an outcome. Its error has every failure's cause.
func Await(ctx context.Context, c client.WithWatch, out io.Writer, sent []*v1alpha3.Machine, timeout time.Duration, verb string, judge Outcome) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("still waiting after %s", timeout))
	defer cancel()
	b := newBoard(out, sent)
	settled, problems := map[string]bool{}, map[string]string{}
	err := Watch(ctx, c, 50*time.Millisecond, func(f Snapshot) (bool, error) {
		for i, was := range sent {
			m := f.Machines[was.Name]
			switch {
			case settled[was.Name]:
				continue
			case m == nil:
				settled[was.Name], problems[was.Name] = true, "the Machine was deleted"
				continue
			}
			done, failed := judge(was, m)
			settled[m.Name], problems[m.Name] = done || failed, Explain(m)
			if done {
				delete(problems, m.Name)
			}
			b.update(i, m, done)
		}
		b.draw()
		return !anyUnsettled(sent, settled), nil
	})
	if len(problems) == 0 {
		return err
	}
	text := fmt.Sprintf("%d of %d Machines did not %s", len(problems), len(sent), verb)
	if len(sent) == 1 {
		text = sent[0].Name + " did not " + verb
	}
	if errors.Is(err, context.Canceled) {
		text += " before the command was interrupted; that cancels nothing, and a controller that is running carries on"
	} else if err != nil {
		text += " (" + err.Error() + ")"
	}
	for _, m := range sent {
		if problem, ok := problems[m.Name]; ok {
			text += "\n" + m.Name + ": " + strings.ReplaceAll(problem, "\n", "\n    ")
		}
	}
	return errors.New(text)
}

func anyUnsettled(sent []*v1alpha3.Machine, settled map[string]bool) bool {
	for _, m := range sent {
		if !settled[m.Name] {
			return true
		}
	}
	return false
}

// Explain says why a Machine is in its present state.
func Explain(m *v1alpha3.Machine) string {
	if f := m.Status.Failure; f != nil {
		return string(f.Reason) + ": " + f.Message
	}
	return cmp.Or(m.Status.Message, "it has no status yet, so the controller is very busy or is not running; machina join brings its own")
}
