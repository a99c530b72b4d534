package gate

import (
	"testing"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/health"
)

func TestUndoingAChangeShowsWhoseFaultItWas(t *testing.T) {
	var (
		well      = health.Health{State: health.Well, Cause: v1alpha3.NodeReady}
		unproven  = health.Health{State: health.Starting, Cause: v1alpha3.NodeReady}
		noNetwork = health.Health{State: health.Starting, Cause: v1alpha3.NodeNoPodNetwork}
		podsFail  = health.Health{State: health.Sick, Cause: v1alpha3.NodeReady}
		notReady  = health.Health{State: health.Sick, Cause: v1alpha3.NodeNotReady}
		silent    = health.Health{State: health.Unreachable, Cause: v1alpha3.NodeUnreachable}
	)
	for name, c := range map[string]struct {
		Evidence
		want Verdict
	}{
		"a pod has started":               {Evidence{Before: well, After: well}, Good},
		"no deadline stands in for a pod": {Evidence{Before: well, After: unproven, Late: true}, NotKnownYet},
		"it still has time":               {Evidence{Before: well, After: notReady}, NotKnownYet},
		"it has had its time":             {Evidence{Before: well, After: notReady, Late: true}, BadChange},
		"no pod starts":                   {Evidence{Before: well, After: podsFail}, BadChange},
		"none did before":                 {Evidence{Before: podsFail, After: podsFail}, NoWorse},
		"it has lost its pod network":     {Evidence{Before: well, After: noNetwork, Late: true}, BadChange},
		"it never had one":                {Evidence{Before: noNetwork, After: noNetwork}, NoWorse},
		"it was down before":              {Evidence{Before: silent, After: silent, Late: true}, Outage},
		"its disk is full":                {Evidence{Before: well, AfterUndo: &well, HostFailed: true}, BadHost},
		"it is well without the change":   {Evidence{Before: well, AfterUndo: &well}, BadChange},
		"it may yet be":                   {Evidence{Before: well, AfterUndo: &silent}, NotKnownYet},
		"it is no better without":         {Evidence{Before: well, AfterUndo: &podsFail}, BadHost},
		"a firewall rule may have stayed": {Evidence{Before: well, AfterUndo: &silent, Late: true, MayOutlastUndo: true}, BadChange},
		"unchanged nodes went down too":   {Evidence{Before: well, AfterUndo: &well, OthersSuffered: true}, Outage},
		"which counts only after an undo": {Evidence{Before: well, After: silent, Late: true, OthersSuffered: true}, BadChange},
	} {
		if got := Judge(c.Evidence); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
