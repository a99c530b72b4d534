// Package migrate opens what earlier releases stored. Nothing else in machina knows of their formats, but for
// scripts/bootstrap/migrate.sh, which does the same on a host. It is tested in test/compat, against what they wrote.
package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/goal"
)

// Machine returns a Machine with its status as this release would have stored it. It does not change the given one.
func Machine(stored *v1alpha3.Machine) *v1alpha3.Machine {
	m := stored
	for _, step := range steps {
		if step.isDue(&m.Status) {
			m = m.DeepCopy()
			step.apply(&m.Status)
		}
	}
	return m
}

var steps = []struct {
	isDue func(*v1alpha3.MachineStatus) bool
	apply func(*v1alpha3.MachineStatus)
}{
	{lacksJoinStage, addJoinStage},
	{func(s *v1alpha3.MachineStatus) bool { return s.Disruption != nil && s.Disruption.Harm == "" }, addHarm},
	{func(s *v1alpha3.MachineStatus) bool { return s.OutOfServiceSince != nil && s.Drained == nil }, addDrained},
}

// lacksJoinStage is for 09cfaa1, in which only the phase and a condition told that a node had not been Ready yet.
func lacksJoinStage(s *v1alpha3.MachineStatus) bool {
	return s.Applied != nil && s.Applied.Joining == "" && s.Phase == v1alpha3.PhaseJoining
}

func addJoinStage(s *v1alpha3.MachineStatus) {
	s.Applied.Joining = v1alpha3.JoinStarting
	if c := meta.FindStatusCondition(s.Conditions, v1alpha3.ConditionNodeReady); c != nil && c.Reason == string(v1alpha3.ReasonNotJoined) {
		s.Applied.Joining = v1alpha3.JoinRegistering
	}
}

// addHarm is for 09cfaa1 and 4b1925f, in which the kind told the harm, and the way back into service was part of the change.
func addHarm(s *v1alpha3.MachineStatus) {
	d := s.Disruption
	switch d.Kind {
	case v1alpha3.DisruptionLeave, v1alpha3.DisruptionRepave:
		d.Harm = v1alpha3.HarmWipe
	case v1alpha3.DisruptionRestart, v1alpha3.DisruptionAdopt, v1alpha3.DisruptionMove, v1alpha3.DisruptionRejoin, v1alpha3.DisruptionRemedyRestart:
		d.Harm = v1alpha3.HarmRestart
	default:
		d.Harm = v1alpha3.HarmEvict
	}
	d.Rescue = d.Kind == v1alpha3.DisruptionRejoin || d.Kind == v1alpha3.DisruptionRemedyRestart || d.Kind == v1alpha3.DisruptionRemedyReboot
	// 09cfaa1 noted neither, and changed only nodes that it took to be well.
	d.Summary, d.NodeWas = cmp.Or(d.Summary, strings.ToLower(string(d.Kind))), cmp.Or(d.NodeWas, v1alpha3.NodeReady)
	if d.Kind == v1alpha3.DisruptionReboot {
		d.BootID = cmp.Or(d.BootID, "unknown")
	}
	if d.Harm.Drains() && d.Stage != v1alpha3.StageDraining {
		addDrained(s)
	}
	if d.Stage == "Uncordoning" || d.Kind == "StartService" {
		s.Disruption, s.Drained = nil, &v1alpha3.Drained{Run: d.Run}
	}
}

func addDrained(s *v1alpha3.MachineStatus) { s.Drained = &v1alpha3.Drained{} }

// Hooks is for a host whose record has been read and does not say which hooks ran at its join, as those of 09cfaa1 do not.
// They are taken to be the ones that the spec has now.
func Hooks(s *v1alpha3.MachineStatus, isRecordRead bool, spec *v1alpha3.KubernetesSpec, sources cluster.Sources) {
	if s.Applied != nil && s.Applied.Hooks == nil && spec != nil && isRecordRead {
		s.Applied.Hooks = &v1alpha3.RanHooks{Digests: slices.Sorted(maps.Values(goal.JoinHooks(spec, sources)))}
	}
}

// AKS drops the labels that 09cfaa1 took from AKS, and that are machina's own or the cluster's to set.
func AKS(s *v1alpha3.AKSStatus) {
	if s.Goal != nil {
		maps.DeleteFunc(s.Goal.NodeLabels, func(key, _ string) bool { return goal.IsReservedLabel(key) })
	}
}
