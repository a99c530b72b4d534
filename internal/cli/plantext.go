package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"unbounded-kube.io/machina/internal/cli/preview"
	"unbounded-kube.io/machina/internal/cli/screen"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/reconcile/forecast"
)

func (r planReport) text() string {
	var b strings.Builder
	for _, o := range r.Objects {
		if o.Change != preview.Unchanged {
			fmt.Fprintf(&b, "%s would be %s\n", o.Key, o.Change)
		}
		for _, line := range o.Fields {
			fmt.Fprintf(&b, "  %s\n", screen.OneLine(line, 0))
		}
	}
	if b.Len() == 0 && r.hasFiles {
		b.WriteString("The files change none of machina's objects.\n")
	}
	if r.OtherObjects > 0 {
		fmt.Fprintf(&b, "Other objects, which machina does not use: %d\n", r.OtherObjects)
	}
	r.writeObstacles(&b, "Failed", func(o forecast.Obstacle) string { return o.Failed })
	r.writeObstacles(&b, "Blocked", func(o forecast.Obstacle) string { return o.Blocked })
	r.writeObstacles(&b, "Refused", func(o forecast.Obstacle) string { return o.Refused })
	r.writeSteps(&b)

	fmt.Fprintf(&b, "\nMachines: %s\n", cmp.Or(r.tally(), "none"))
	return strings.TrimPrefix(b.String(), "\n")
}

// tally counts a Machine to which nothing can happen apart from one to which nothing needs to.
func (r planReport) tally() string {
	const blocked, refused forecast.Action = "blocked", "refused"
	counts := map[forecast.Action]int{}
	for _, m := range r.Machines {
		switch {
		case m.Action == forecast.Nothing && m.Refused != "":
			counts[refused]++
		case m.Action == forecast.Nothing && m.Blocked != "":
			counts[blocked]++
		default:
			counts[m.Action]++
		}
	}
	var parts []string
	for _, action := range slices.Backward(append(forecast.Actions(), blocked, refused)) {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	return strings.Join(parts, ", ")
}

func (r planReport) writeSteps(b *strings.Builder) {
	type row struct {
		forecast.Step
		machine, pool string
	}
	var rows []row
	for _, m := range r.Machines {
		for _, s := range m.Steps {
			rows = append(rows, row{s, m.Name, m.Pool})
		}
	}
	if rows == nil {
		return
	}
	gravity := func(r row) int { return slices.Index(forecast.Actions(), r.Action) }
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(a.Turn-b.Turn, gravity(a)-gravity(b)) })
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nTURN\tMACHINE\tPOOL\tACTION\tWHEN\tCHANGE")
	for i, r := range rows {
		turn, when := "-", "at once"
		if r.Turn > 0 {
			turn, when = fmt.Sprint(r.Turn), "in turn"
		}
		if r.NotBefore != nil {
			when = "from " + r.NotBefore.Format("Mon 2 Jan 15:04 MST")
		}
		changes := r.Changes
		if len(changes) == 0 {
			changes = []string{r.Summary}
		} else if len(changes) > 1 && i > 0 && slices.Equal(changes, rows[i-1].Changes) {
			changes = []string{fmt.Sprintf("the same %d changes", len(changes))}
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", turn, r.machine, cmp.Or(r.pool, "-"), r.Action, when, screen.OneLine(changes[0], 0))
		for _, change := range changes[1:] {
			fmt.Fprintf(w, "\t\t\t\t\t%s\n", screen.OneLine(change, 0))
		}
	}
	w.Flush()
}

// writeObstacles gives each once, with all that it is in the way of.
func (r planReport) writeObstacles(b *strings.Builder, title string, of func(forecast.Obstacle) string) {
	var texts []string
	names := map[string][]string{}
	add := func(name string, o forecast.Obstacle) {
		if text := of(o); text != "" {
			if names[text] == nil {
				texts = append(texts, text)
			}
			names[text] = append(names[text], name)
		}
	}
	for _, n := range r.Notes {
		add(preview.Key{Kind: n.Kind, Name: n.Name}.String(), n.Obstacle)
	}
	for _, m := range r.Machines {
		add(m.Name, m.Obstacle)
	}
	if texts != nil {
		fmt.Fprintf(b, "\n%s:\n", title)
	}
	for _, text := range texts {
		fmt.Fprintf(b, "  %s: %s\n", excerpt.List(names[text], 5), screen.OneLine(text, 0))
	}
}
