// Package preflight judges from a host's facts whether it can be a node. It does no I/O.
package preflight

import (
	"fmt"
	"slices"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
	"unbounded-kube.io/machina/internal/failure"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/facts"
	"unbounded-kube.io/machina/internal/provision/redact"
)

// Host is what the checks judge.
type Host struct {
	Facts *facts.Facts
	Goal  *goal.Goal
	// APIServer is the address that the host was asked to reach.
	APIServer string
	// Pulls says that the host must download its programs itself.
	Pulls bool
	// HasRecord says that the host is this Machine's already.
	HasRecord bool
	// Adopts says that the Machine asks for an adoption, and Displaces that another tool's files may be set aside.
	Adopts, Displaces bool
	// OtherNode is the Node of this cluster that another tool runs on the host, unless it is the Machine's own.
	OtherNode string
}

// Finding is a reason not to join a host, or a warning.
type Finding struct {
	Check v1alpha3.PreflightCheck `json:"check"`
	// Message gives the cause and the remedy.
	Message string `json:"message"`
	// Ignored says that ignorePreflight names the check.
	Ignored bool `json:"ignored,omitempty"`
	// Warning says that only some clusters need what is missing, so that it stops no join.
	Warning bool `json:"warning,omitempty"`
}

func (f Finding) String() string { return fmt.Sprintf("[%s] %s.", f.Check, f.Message) }

// Stops reports whether the finding keeps the host from joining.
func (f Finding) Stops() bool { return !f.Ignored && !f.Warning }

var onlyWarn = []v1alpha3.PreflightCheck{v1alpha3.CheckBridgeFilter, v1alpha3.CheckPacketFilter, v1alpha3.CheckFirewalld}

// Findings runs every check.
func (h Host) Findings() []Finding {
	if h.OtherNode != "" {
		// All else that is in the way follows from that.
		return []Finding{{Check: v1alpha3.CheckExistingKubelet, Ignored: h.Ignores(v1alpha3.CheckExistingKubelet),
			Message: fmt.Sprintf("the host is Node %s of this cluster already; to take it over with its pods running, run machina adopt %[1]s", h.OtherNode)}}
	}
	var found []Finding
	for _, check := range checks {
		if message := check.find(h); message != "" {
			found = append(found, Finding{check.name, excerpt.Head(redact.Printable(message), 600), h.Ignores(check.name), slices.Contains(onlyWarn, check.name)})
		}
	}
	return found
}

// Ignores reports whether ignorePreflight names the check.
func (h Host) Ignores(check v1alpha3.PreflightCheck) bool {
	return slices.Contains(h.Goal.Spec.IgnorePreflight, check)
}

// Check fails with every finding that stops a join. Given checks, it heeds only those.
func (h Host) Check(only ...v1alpha3.PreflightCheck) error {
	var lines []string
	for _, f := range h.Findings() {
		if f.Stops() && (only == nil || slices.Contains(only, f.Check)) {
			lines = append(lines, f.String())
		}
	}
	return failed(lines)
}

// CheckRoute keeps a node from being restarted while its host could not report back. It needs no Goal.
func (h Host) CheckRoute(ignored []v1alpha3.PreflightCheck) error {
	problem := h.RouteProblem()
	if problem == "" || slices.Contains(ignored, v1alpha3.CheckAPIServerRoute) {
		return nil
	}
	return failed([]string{Finding{Check: v1alpha3.CheckAPIServerRoute, Message: problem}.String()})
}

func failed(lines []string) error {
	if lines == nil {
		return nil
	}
	return failure.Errorf(v1alpha3.ReasonPreflightFailed, "%s To join anyway, list the check in kubernetes.ignorePreflight.", strings.Join(lines, " "))
}
