package logs

import "testing"

func TestTheLogKeepsTheAttemptThatFailedUntilAChangeGoesWell(t *testing.T) {
	var log Log
	for _, c := range []struct {
		change Change
		want   Log
	}{
		{Change{Text: "switch"}, Log{Text: "switch"}},
		{Change{KeepAsFailed: "at noon"}, Log{Text: "switch", Failed: "at noon\nswitch"}},
		{Change{Text: "rollback"}, Log{Text: "rollback", Failed: "at noon\nswitch"}},
		{Change{ForgetFailed: true}, Log{Text: "rollback"}},
	} {
		if log = c.change.applyTo(log); log != c.want {
			t.Errorf("after %+v: %+v", c.change, log)
		}
	}
}
