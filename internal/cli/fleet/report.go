package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/screen"
)

// Report is what `machina status NAME -o` prints.
type Report struct {
	Warning string `json:"warning,omitempty"`
	machineRow
	Facts      *v1alpha3.HostFacts `json:"facts,omitempty"`
	Conditions []metav1.Condition  `json:"conditions"`
	NextWindow *metav1.Time        `json:"nextWindow,omitempty"`
	Waiting    []v1alpha3.Waiting  `json:"waiting,omitempty"`
	Runs       []v1alpha3.Run      `json:"runs,omitempty"`
	History    []v1alpha3.Change   `json:"history"`
}

// ReportOf puts the warning, if there is one, above all else.
func ReportOf(m *v1alpha3.Machine, warning string) Report {
	s := m.Status
	r := Report{Warning: warning, machineRow: rowOf(m), Facts: s.Host, Conditions: s.Conditions, NextWindow: s.NextWindow, Waiting: s.Waiting, History: s.History}
	r.Message = cmp.Or(r.Message, s.Message)
	r.Runs = slices.DeleteFunc(slices.Clone(s.Runs), func(run v1alpha3.Run) bool { return run.HasEnded() })
	return r
}

// Text is the report for people.
func (r Report) Text(now time.Time) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	line := func(label string, parts ...string) {
		if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
			fmt.Fprintf(w, "%s:\t%s\n", label, screen.OneLine(strings.Join(parts, ", "), 0))
		}
	}
	line("Warning", r.Warning)
	line("Machine", r.Name)
	line("Phase", string(r.Phase))
	line("Message", r.Message)
	line("Pool", r.Pool)
	line("Kubelet", r.Version)
	h := cmp.Or(r.Facts, &v1alpha3.HostFacts{})
	line("Host", r.Host, h.OS, h.Kernel, h.Architecture)
	line("API server", describeAPIServer(h.APIServer))
	line("Hardware", describeHardware(h.Hardware)...)
	line("Serial", h.SerialNumber)
	for _, run := range r.Runs {
		line("Operation", run.Operation, strings.ToLower(string(run.State))+" for "+age(&run.Since, now), run.Message)
	}
	for _, change := range r.Waiting {
		line("Waiting", change.Summary+": "+change.Message)
	}
	if len(r.Conditions) > 0 {
		fmt.Fprintln(w, "\nCONDITION\tSTATUS\tREASON\tMESSAGE")
	}
	for _, c := range r.Conditions {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", c.Type, c.Status, c.Reason, screen.OneLine(c.Message, 0))
	}
	if len(r.History) > 0 {
		fmt.Fprintln(w, "\nWHEN\tCHANGE")
	}
	for _, c := range slices.Backward(r.History) {
		fmt.Fprintf(w, "%s\t%s%s\n", c.Time.Local().Format("2006-01-02 15:04 MST"), screen.OneLine(c.Message, 0), took(c.Seconds))
	}
	w.Flush()
	return screen.CutLines(b.String(), 0)
}

func took(seconds int32) string {
	switch {
	case seconds <= 0:
		return ""
	case seconds < 120:
		return fmt.Sprintf(", %d s", seconds)
	}
	return fmt.Sprintf(", %.0f min", (time.Duration(seconds) * time.Second).Minutes())
}

func describeHardware(h v1alpha3.Hardware) (parts []string) {
	if h.CPUs > 0 {
		parts = append(parts, fmt.Sprint(h.CPUs, " CPUs"))
	}
	if h.Memory != nil {
		parts = append(parts, gibibytes(h)+" of memory")
	}
	if h.Disks != "" {
		parts = append(parts, "disks "+h.Disks)
	}
	if h.GPUs > 0 {
		parts = append(parts, fmt.Sprintf("GPUs %dx %s", h.GPUs, h.GPUModel))
	}
	return parts
}

func gibibytes(h v1alpha3.Hardware) string {
	if h.Memory == nil {
		return "-"
	}
	return fmt.Sprintf("%.1fGi", float64(h.Memory.Value())/(1<<30))
}
