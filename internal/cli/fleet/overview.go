package fleet

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/screen"
	"unbounded-kube.io/machina/internal/excerpt"
)

// Overview is what `machina status -o` prints.
type Overview struct {
	// Warning says that no controller is running, if none is.
	Warning string `json:"warning,omitempty"`
	// HeldUp has the gate's answers to changes that will wait until someone sees to another Machine.
	HeldUp   []string               `json:"heldUp,omitempty"`
	Phases   map[v1alpha3.Phase]int `json:"phases"`
	Pools    []poolRow              `json:"pools"`
	Machines []machineRow           `json:"machines"`
}

type poolRow struct {
	Name     string `json:"name"`
	Desired  *int32 `json:"desired,omitempty"`
	Members  int32  `json:"members"`
	Ready    int32  `json:"ready"`
	UpToDate int32  `json:"upToDate"`
	Spares   int32  `json:"spares"`
	Message  string `json:"message,omitempty"`
}

type machineRow struct {
	Name     string                 `json:"name"`
	Host     string                 `json:"host"`
	Phase    v1alpha3.Phase         `json:"phase"`
	Version  string                 `json:"version,omitempty"`
	Verified metav1.ConditionStatus `json:"verified,omitempty"`
	Pool     string                 `json:"pool,omitempty"`
	Message  string                 `json:"message,omitempty"`
	Hardware v1alpha3.Hardware      `json:"hardware,omitzero"`
	urgency  int
}

// Overview lists the Machines with problems first.
func (f Snapshot) Overview() Overview {
	o := Overview{Phases: map[v1alpha3.Phase]int{}, Pools: []poolRow{}, Machines: []machineRow{}}
	for _, name := range slices.Sorted(maps.Keys(f.Pools)) {
		s := f.Pools[name].Status
		o.Pools = append(o.Pools, poolRow{name, f.Pools[name].Spec.Replicas, s.Replicas, s.ReadyReplicas, s.UpToDateReplicas, s.Spares, s.Message})
	}
	o.HeldUp = f.heldUp()
	for _, m := range f.Machines {
		row := rowOf(m)
		o.Phases[row.Phase]++
		o.Machines = append(o.Machines, row)
	}
	slices.SortFunc(o.Machines, func(a, b machineRow) int { return cmp.Or(b.urgency-a.urgency, cmp.Compare(a.Name, b.Name)) })
	return o
}

// heldUp gives each cause once, with the Machines that wait.
func (f Snapshot) heldUp() (lines []string) {
	waiting, why := map[string][]string{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f.Machines)) {
		all := f.Machines[name].Status.Waiting
		if i := slices.IndexFunc(all, func(w v1alpha3.Waiting) bool { return w.HeldBy != nil }); i >= 0 {
			by := strings.Join(all[i].HeldBy, ", ")
			waiting[by], why[by] = append(waiting[by], name), cmp.Or(why[by], all[i].Message)
		}
	}
	for _, by := range slices.Sorted(maps.Keys(waiting)) {
		lines = append(lines, fmt.Sprintf("changes to %s are held up by %s: %s", excerpt.List(waiting[by], 3), by, why[by]))
	}
	return lines
}

func rowOf(m *v1alpha3.Machine) machineRow {
	s := m.Status
	row := machineRow{Name: m.Name, Host: m.Spec.SSH.Host, Phase: cmp.Or(s.Phase, v1alpha3.PhasePending), Version: s.KubernetesVersion, Pool: s.Pool, Message: s.Message}
	upToDate := meta.FindStatusCondition(s.Conditions, v1alpha3.ConditionUpToDate)
	if verified := meta.FindStatusCondition(s.Conditions, v1alpha3.ConditionVerified); verified != nil && s.Applied != nil {
		row.Verified = verified.Status
	}
	if s.Host != nil {
		row.Hardware = s.Host.Hardware
	}
	behind := upToDate != nil && upToDate.Status == metav1.ConditionFalse && s.Applied != nil
	switch {
	case s.Phase == "":
		row.urgency, row.Message = 3, Explain(m)
	case s.Phase == v1alpha3.PhaseFailed || s.Phase == v1alpha3.PhaseDegraded:
		row.urgency = 5
	case s.Failure != nil || s.RolledBack != nil || behind && upToDate.Reason == string(v1alpha3.ReasonDrainBlocked):
		row.urgency = 4
	case s.Phase == v1alpha3.PhaseAvailable:
		row.urgency = -1
		if s.Membership.SetAside == nil {
			row.Message = ""
		}
	case s.Phase == v1alpha3.PhaseOutOfService:
		row.urgency = 1
	case s.Phase != v1alpha3.PhaseReady:
		row.urgency = 2
	case s.Message != "":
		row.urgency = 1
	case behind:
		row.urgency, row.Message = 1, upToDate.Message
	}
	return row
}

// Layout is the room that an overview has. It is 0 by 0 for what is not a terminal.
type Layout struct {
	Width, Height int
	// All keeps Machines that are alike apart, and Wide adds their hardware too.
	All, Wide bool
}

const (
	// defaultHeight is for output that is not a terminal.
	defaultHeight = 50
	fewestRows    = 5
)

// Text is the overview for people.
func (o Overview) Text(l Layout) string {
	var counts []string
	for _, phase := range v1alpha3.Phases() {
		if n := o.Phases[phase]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, phase))
		}
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	if o.Warning != "" {
		fmt.Fprintln(w, "Warning:", o.Warning)
	}
	for _, line := range o.HeldUp {
		fmt.Fprintln(w, "Blocked:", screen.OneLine(line, 0))
	}
	fmt.Fprintln(w, "Machines:", cmp.Or(strings.Join(counts, ", "), "none; add one with machina join"))
	if len(o.Pools) > 0 {
		fmt.Fprintln(w, "\nPOOL\tREADY\tUP-TO-DATE\tSPARES\tMESSAGE")
	}
	for _, p := range o.Pools {
		fmt.Fprintf(w, "%s\t%d/%d\t%d/%d\t%d\t%s\n", p.Name, p.Ready, *cmp.Or(p.Desired, &p.Members), p.UpToDate, p.Members, p.Spares, screen.OneLine(p.Message, 0))
	}
	w.Flush()
	// A blank line, the heading, a last line and the prompt need room too.
	room := max(fewestRows, cmp.Or(l.Height, defaultHeight)-strings.Count(b.String(), "\n")-4)
	if len(o.Machines) > room && !l.All && !l.Wide {
		writeGroups(w, o.Machines, room)
	} else if len(o.Machines) > 0 {
		writeMachines(w, o.Machines, l.Wide)
	}
	w.Flush()
	head, table, _ := strings.Cut(b.String(), "Machines:") // what must be seen to is never cut
	return screen.CutLines(head, 0) + screen.CutLines("Machines:"+table, l.Width)
}

func writeMachines(w io.Writer, machines []machineRow, wide bool) {
	hardware := ""
	if wide {
		hardware = "CPUS\tMEMORY\tDISKS\tGPUS\tSERIAL\t"
	}
	fmt.Fprintf(w, "\nMACHINE\tHOST\tPHASE\tVERSION\tVERIFIED\tPOOL\t%sMESSAGE\n", hardware)
	for _, m := range machines {
		if h := m.Hardware; wide {
			hardware = fmt.Sprintf("%d\t%s\t%s\t%d\t%s\t", h.CPUs, gibibytes(h), cmp.Or(h.Disks, "-"), h.GPUs, cmp.Or(screen.OneLine(h.SerialNumber, 0), "-"))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s%s\n", m.Name, m.Host, m.state(), hardware, cause(m.Message))
	}
}

func (m machineRow) state() string {
	return fmt.Sprintf("%s\t%s\t%s\t%s", m.Phase, cmp.Or(m.Version, "-"), cmp.Or(m.Verified, "-"), cmp.Or(m.Pool, "-"))
}

// particulars are the parts of a message that differ between Machines with the same trouble.
var particulars = regexp.MustCompile(`\S*[0-9/]\S*`)

// writeGroups gives Machines that are alike one line, with the message of the first.
func writeGroups(w io.Writer, machines []machineRow, room int) {
	var firsts []machineRow
	names := map[string][]string{}
	likeness := func(m machineRow) string {
		return m.state() + particulars.ReplaceAllString(strings.NewReplacer(m.Host, "0", m.Name, "0").Replace(m.Message), "")
	}
	for _, m := range machines {
		key := likeness(m)
		if names[key] == nil {
			firsts = append(firsts, m)
		}
		names[key] = append(names[key], m.Name)
	}
	fmt.Fprintln(w, "\nMACHINES\tPHASE\tVERSION\tVERIFIED\tPOOL\tMESSAGE")
	left := len(machines)
	for _, m := range firsts[:min(room, len(firsts))] {
		left -= len(names[likeness(m)])
		fmt.Fprintf(w, "%s\t%s\t%s\n", excerpt.List(names[likeness(m)], 1), m.state(), cause(m.Message))
	}
	if left > 0 {
		fmt.Fprintf(w, "%d more are not shown. ", left)
	}
	fmt.Fprintln(w, "machina status --all lists every Machine.")
}

// cause is a message's first line. The output that may follow is for the report on one Machine.
func cause(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return screen.OneLine(line, 0)
}
