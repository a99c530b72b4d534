package provision

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/provision/preflight"
	"unbounded-kube.io/machina/internal/provision/redact"
	"unbounded-kube.io/machina/internal/provision/reply"
)

const diskFullKiB = 100 << 10

var (
	// stamps are the parts of a log line that differ each time that it is repeated.
	stamps     = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ [^\]]+\] |^time="[^"]*" `)
	errorLine  = regexp.MustCompile(`^[EF]\d{4} |level=(error|fatal)|^(panic|containerd|[Ee]rror):`)
	systemdOwn = regexp.MustCompile(`^(Started|Starting|Stopped|Stopping|Failed to start) |^(kubelet|containerd)\.service: `)
)

func diskIsFull(out *reply.Replies) bool {
	return out.Last("free_kib") != "" && out.Number("free_kib") < diskFullKiB
}

// readTrouble says, from the replies of diagnose.sh, why a node is not Ready.
func (v *session) readTrouble(out *reply.Replies) string {
	if !out.Has("free_kib") {
		return ""
	}
	var causes []string
	if diskIsFull(out) {
		causes = append(causes, "the disk under /var/lib/kubelet is full")
	}
	if clock := (preflight.Host{Facts: v.facts}).ClockProblem(); clock != "" {
		causes = append(causes, clock)
	}
	if v.facts.CertificateLost {
		causes = append(causes, "kubelet's certificate has expired or is gone")
	}
	for _, line := range out.All("unit_down") {
		unit, _, _ := strings.Cut(line, " ")
		causes = append(causes, unit+" is not running"+cmp.Or(lastWords(out.Text(unit+"_log"), false), lastExit(out, unit)))
	}
	if causes == nil {
		causes = append(causes, "kubelet is running"+lastWords(out.Text("kubelet_log"), true))
	}
	return excerpt.Head(v.hide.Clean(strings.Join(causes, "; ")), 1000)
}

// lastExit is all that can be said of a unit that printed nothing.
func lastExit(out *reply.Replies, unit string) string {
	if exit := out.Last(unit + "_exit"); exit != "" {
		return ", having printed nothing; it exited with " + redact.Word(exit)
	}
	return ""
}

// lastWords picks a unit's last error, or unless onlyErrors its last line of any kind.
func lastWords(log string, onlyErrors bool) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return line == "" || systemdOwn.MatchString(line) })
	for _, line := range slices.Backward(lines) {
		if errorLine.MatchString(line) {
			return ", and last reported: " + stamps.ReplaceAllString(line, "")
		}
	}
	if onlyErrors || len(lines) == 0 {
		return ""
	}
	return ", and last printed: " + stamps.ReplaceAllString(lines[len(lines)-1], "")
}
