package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

var now = time.Unix(1e9, 0)

func (f Snapshot) add(count int, phase v1alpha3.Phase, change func(s *v1alpha3.MachineStatus, host string)) {
	for range count {
		n := len(f.Machines)
		m := &v1alpha3.Machine{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("n%04d", n)}}
		m.Spec.SSH.Host, m.Status.Phase, f.Machines[m.Name] = fmt.Sprintf("10.0.%d.%d", n/250, n%250), phase, m
		change(&m.Status, m.Spec.SSH.Host)
	}
}

func screenOf(t *testing.T, f Snapshot) (text string) {
	for line := range strings.Lines(f.Overview().Text(Layout{Height: 24, Now: now})) {
		text += strings.Join(strings.Fields(line), " ") + "\n"
	}
	if strings.Count(text, "\n") >= 24 {
		t.Errorf("it does not fit:\n%s", text)
	}
	return text
}

func TestFiveThousandMachinesFitAScreenWithTheirTroubleFirstAndByCause(t *testing.T) {
	f, hourAgo := Snapshot{Machines: map[string]*v1alpha3.Machine{}}, metav1.NewTime(now.Add(-time.Hour))
	f.add(4899, v1alpha3.PhaseReady, func(s *v1alpha3.MachineStatus, _ string) {
		s.Host = &v1alpha3.HostFacts{APIServer: v1alpha3.APIServer{URL: "https://new:6443", CA: "sha256:aa"}}
		s.Waiting = []v1alpha3.Waiting{{Summary: "operation patch", Reason: v1alpha3.ReasonWaitingForWindow, Message: "it opens on Saturday", Since: &hourAgo}}
	})
	f.add(100, v1alpha3.PhaseReady, func(s *v1alpha3.MachineStatus, host string) {
		s.Applied = &v1alpha3.Applied{}
		s.Conditions = []metav1.Condition{{Type: v1alpha3.ConditionSSHReachable, Status: "False", Reason: "AuthenticationFailed", Message: host + ":22 refused the key", LastTransitionTime: hourAgo}}
	})
	f.add(1, v1alpha3.PhaseReady, func(s *v1alpha3.MachineStatus, _ string) {
		s.RolledBack, s.Host = &v1alpha3.RolledBack{Message: "kubelet exits\nits log"}, &v1alpha3.HostFacts{APIServer: v1alpha3.APIServer{URL: "https://old:6443"}}
	})
	f.Operations = []v1alpha3.MachineOperation{
		{ObjectMeta: metav1.ObjectMeta{Name: "patch", CreationTimestamp: hourAgo}, Status: v1alpha3.MachineOperationStatus{Total: 5000, Message: "waiting"}},
		{ObjectMeta: metav1.ObjectMeta{Name: "bad", CreationTimestamp: hourAgo}, Status: v1alpha3.MachineOperationStatus{Total: 2, Failed: 1, CompletionTime: &hourAgo}},
		{ObjectMeta: metav1.ObjectMeta{Name: "good"}, Status: v1alpha3.MachineOperationStatus{CompletionTime: &hourAgo}},
	}
	text := screenOf(t, f)
	if !strings.HasPrefix(text, "Wrong: 1 rolled back, 100 locked out, 1 failed operation(s)\nMachines: 5000 Ready\n") {
		t.Error(text)
	}
	expect.Contains(t, text, "API server: https://new:6443, CA sha256:aa, on n0000 and 4898 more", "https://old:6443, on n4999",
		"rolled back n4999 - kubelet exits its log\nlocked out n4899 and 99 more 60m 10.0.19.149:22 refused the key\n",
		"window n0000 and 4898 more 60m it opens on Saturday (operation patch)", "bad Failed 0/2 60m\npatch Unfinished 0/5000 60m waiting")
	expect.Lacks(t, text, "good")
	if all := f.Overview().Text(Layout{Height: 24, All: true}); strings.Count(all, "\nn") != 5000 {
		t.Error("--all does not list every Machine")
	}

	f.add(26, v1alpha3.PhaseFailed, func(s *v1alpha3.MachineStatus, _ string) {
		s.Message = "fault " + string(rune('a'+len(f.Machines)-5001))
	})
	expect.Contains(t, screenOf(t, f), "26 cannot join", "locked out n4899", "window n0000", "more lines are not shown")
}

func TestASmallHealthyFleetIsJustListed(t *testing.T) {
	f := Snapshot{Machines: map[string]*v1alpha3.Machine{}}
	f.add(2, v1alpha3.PhaseReady, func(*v1alpha3.MachineStatus, string) {})
	if text := screenOf(t, f); text != "Machines: 2 Ready\n\nMACHINE HOST PHASE VERSION VERIFIED POOL MESSAGE\nn0000 10.0.0.0 Ready - - -\nn0001 10.0.0.1 Ready - - -\n" {
		t.Error(text)
	}
}

func TestAPoolWithoutSparesAndAHostThatItSetAsideAreWrong(t *testing.T) {
	f := Snapshot{Machines: map[string]*v1alpha3.Machine{}, Pools: map[string]*v1alpha3.MachinePool{
		"short": {Status: v1alpha3.MachinePoolStatus{Conditions: []metav1.Condition{{Reason: string(v1alpha3.ReasonTooFewSpares)}}}}, "full": {},
	}}
	f.add(1, v1alpha3.PhaseAvailable, func(s *v1alpha3.MachineStatus, _ string) { s.Membership.SetAside = &v1alpha3.SetAside{} })
	expect.Contains(t, screenOf(t, f), "Wrong: 1 cannot join, 1 stuck pool(s)\n")
}
