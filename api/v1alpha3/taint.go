package v1alpha3

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ParseTaint reads an entry of registerWithTaints, whose form, key[=value]:Effect, the API server has checked.
func ParseTaint(text string) corev1.Taint {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}
