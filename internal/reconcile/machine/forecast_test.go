package machine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/forecast"
)

type noObstacles struct{}

func (noObstacles) Release(v1alpha3.Release, string) error { return nil }
func (noObstacles) Drain(string, v1alpha3.Drain) string    { return "" }

func (w *world) forecast() forecast.Plan {
	in := forecast.Input{Now: w.now, Config: &w.config, Defaults: w.defaults(), Nodes: map[string]*corev1.Node{}, Checks: noObstacles{}}
	for _, s := range w.sites {
		in.Machines, in.Nodes[s.name] = append(in.Machines, *s.machine), s.node
	}
	if w.pool != nil {
		in.Pools = append(in.Pools, *w.pool)
	}
	return forecast.Make(in)
}

func TestTheForecastIsWhatThenHappens(t *testing.T) {
	scale := func(replicas int32) func(*world) {
		return func(w *world) { w.editPool(func(p *v1alpha3.MachinePoolSpec) { p.Replicas = &replicas }) }
	}
	newer := func(w *world) { w.setVersion("v1.34.1") }
	for _, c := range []struct {
		name        string
		before, ask func(*world)
		says        string
	}{
		{"nothing", nil, func(*world) {}, ""},
		{"a label", nil, func(w *world) {
			w.editGoal(func(k *v1alpha3.KubernetesSpec) { k.NodeLabels = map[string]v1alpha3.LabelValue{"a": "b"} })
		}, ""},
		{"a setting", nil, func(w *world) { w.editGoal(func(k *v1alpha3.KubernetesSpec) { k.MaxPods = 9 }) }, ""},
		{"an upgrade", nil, newer, ""},
		{"an upgrade, a reboot and a repave", nil, func(w *world) { newer(w); w.sites[1].edit(askReboot); w.sites[2].edit(askRepave) }, ""},
		{"an upgrade that waits for its window", func(w *world) { w.setWindow(2 * time.Hour) }, newer, ""},
		{"scaling down", nil, scale(2), ""},
		{"scaling up", scale(2), scale(4), ""},
		{"a surge", func(w *world) {
			scale(3)(w)
			w.editPool(func(p *v1alpha3.MachinePoolSpec) { p.Strategy = v1alpha3.Strategy{MaxSurge: new(intstr.FromInt(1))} })
		}, newer, ""},
		{"a member that goes out of service", scale(3), func(w *world) { w.sites[2].edit(stopService) }, ""},
		{"a version that is too new", nil, func(w *world) { w.setVersion("v1.40.0") }, "newer than"},
		{"a node that is down", func(w *world) { w.sites[3].poweredOff = true }, newer, "m3 is down"},
		{"a host that shows another key", func(w *world) { w.sites[1].rekeyed = true }, newer, "shows another key"},
		{"a paused pool", func(w *world) { w.editPool(func(p *v1alpha3.MachinePoolSpec) { p.Paused = true }) }, newer, "is paused"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := pooled(t, 4, 1)
			if c.before != nil {
				c.before(w)
			}
			w.runFor(time.Hour)
			w.forgetCounts()
			c.ask(w)
			plan, asked := w.forecast(), w.now
			if !strings.Contains(fmt.Sprintf("%+v", plan), c.says) {
				t.Errorf("the plan does not say %q: %+v", c.says, plan)
			}
			w.runFor(3 * time.Hour)
			for i, m := range plan.Machines {
				w.wentAsPlanned(w.sites[i], m, asked)
			}
		})
	}
}

func (w *world) wentAsPlanned(s *site, plan forecast.Machine, since time.Time) {
	w.Helper()
	changes := slices.DeleteFunc(slices.Clone(s.machine.Status.History), func(c v1alpha3.Change) bool { return c.Time.Time.Before(since.Truncate(time.Second)) })
	// A repave's join is part of it.
	if slices.ContainsFunc(plan.Steps, func(s forecast.Step) bool { return strings.HasPrefix(s.Summary, "repave") }) {
		changes = changes[1:]
	}
	drains, wipes := 0, 0
	for i, step := range plan.Steps {
		if step.Action == forecast.Drain || step.Action == forecast.Wipe {
			drains++
		}
		if step.Action == forecast.Wipe {
			wipes++
		}
		if len(changes) != len(plan.Steps) || !strings.HasSuffix(changes[i].Message, step.Summary) || step.NotBefore != nil && changes[i].Time.Time.Before(*step.NotBefore) {
			w.fail(s, "was to go through %+v, and went through %+v", plan.Steps, changes)
		}
	}
	if len(changes) != len(plan.Steps) || s.cordons != drains || s.wipes != wipes {
		w.fail(s, "was to go through %+v, and went through %+v with %d cordons and %d wipes", plan.Steps, changes, s.cordons, s.wipes)
	}
}
