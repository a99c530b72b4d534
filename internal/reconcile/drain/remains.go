package drain

import (
	"fmt"
	"strings"
)

// maxNamed bounds each list in a message.
const maxNamed = 3

// remains are what keeps a drain from being done, in words and in a steady order.
type remains struct {
	held, pods, volumes []string
	controllerHeld      bool
}

func (r remains) empty() bool { return len(r.held)+len(r.pods)+len(r.volumes) == 0 }

func (r remains) result() Result {
	var parts []string
	if len(r.held) > 0 {
		parts = append(parts, firstFew(r.held))
	}
	if len(r.pods) > 0 {
		parts = append(parts, "waiting for pods to leave: "+firstFew(r.pods))
	}
	if len(r.volumes) > 0 {
		parts = append(parts, "waiting for volumes to detach: "+firstFew(r.volumes))
	}
	return Result{Done: r.empty(), Blocked: len(r.held) > 0, HoldsController: r.controllerHeld, Message: strings.Join(parts, "; ")}
}

func firstFew(items []string) string {
	if len(items) <= maxNamed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:maxNamed], ", "), len(items)-maxNamed)
}
