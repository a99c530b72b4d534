package goal

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/failure"
)

// startupTaint matches the keys of the taints that an agent takes off a new Node once it is ready there.
var startupTaint = regexp.MustCompile(`^([^=:]*[/.-](agent-not-ready|not-ready|uninitialized)[=:]|(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io/|readiness\.k8s\.io/)`)

// IsStartupTaint reports whether an entry of registerWithTaints is for new Nodes only. Nothing would take it off another.
func IsStartupTaint(text string) bool { return startupTaint.MatchString(text) }

// EvictingTaints are those of the goal that would evict pods from a Node to which machina has given others.
func (g *Goal) EvictingTaints(had []string, has func(taint string) bool) []string {
	return slices.DeleteFunc(slices.Clone(g.Taints), func(text string) bool {
		return v1alpha3.ParseTaint(text).Effect != corev1.TaintEffectNoExecute || IsStartupTaint(text) || slices.Contains(had, text) || has(text)
	})
}

// checkTaints finds what would make the API server refuse the Node.
func checkTaints(taints []string) error {
	seen := map[corev1.Taint]string{}
	for _, text := range taints {
		taint := v1alpha3.ParseTaint(text)
		taint.Value = ""
		if first, twice := seen[taint]; twice {
			return failure.Errorf(v1alpha3.ReasonSpecInvalid, "kubernetes.registerWithTaints is invalid: %s and %s share a key and an effect; remove one", first, text)
		}
		seen[taint] = text
	}
	return nil
}
