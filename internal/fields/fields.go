// Package fields names what differs between two versions of an object, field by field, and shows no secret.
package fields

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
)

const (
	longestShown = 80
	mostNamed    = 10
)

var (
	plainKey = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)
	// A URL's user, its query and a header may hold a password.
	secretValue = regexp.MustCompile(`://\S*[@?]`)
	secretName  = regexp.MustCompile(`(?i)header|password|token$`)
)

// Of lists the fields that a value has as JSON, under a prefix that may be empty.
func Of[T any](prefix string, value T) []v1alpha3.Field {
	text, _ := json.Marshal(value) // plain data
	return flatten(prefix, text)
}

// Hidden is a field that is only ever said to have changed.
func Hidden(name, content string) v1alpha3.Field {
	sum := sha256.Sum256([]byte(content))
	return v1alpha3.Field{Name: name, Digest: hex.EncodeToString(sum[:6])}
}

func flatten(name string, value json.RawMessage) (all []v1alpha3.Field) {
	var (
		object  map[string]json.RawMessage
		entries []json.RawMessage
		keys    []struct{ Name, Path string }
	)
	switch {
	case json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			all = append(all, flatten(child(name, key), object[key])...)
		}
	case json.Unmarshal(value, &keys) == nil && json.Unmarshal(value, &entries) == nil:
		for i, entry := range entries {
			all = append(all, flatten(name+"["+cmp.Or(keys[i].Path, keys[i].Name, fmt.Sprint(i))+"]", entry)...)
		}
	default:
		all = append(all, leaf(name, value))
	}
	return all
}

func child(name, key string) string {
	if !plainKey.MatchString(key) {
		return name + "[" + key + "]"
	}
	return strings.TrimPrefix(name+"."+key, ".")
}

func leaf(name string, value json.RawMessage) v1alpha3.Field {
	var text string
	if json.Unmarshal(value, &text) != nil || text == "" {
		text = string(value)
	}
	if len(text) > longestShown || strings.Contains(text, "\n") || secretValue.MatchString(text) || secretName.MatchString(name) {
		return Hidden(name, text)
	}
	return v1alpha3.Field{Name: name, Value: text}
}

// Differences has a line for each field that differs, in the order of their names.
func Differences(was, now []v1alpha3.Field) (lines []string) {
	pairs := map[string][2]v1alpha3.Field{}
	for side, list := range [][]v1alpha3.Field{was, now} {
		for _, f := range list {
			pair := pairs[f.Name]
			pair[side] = f
			pairs[f.Name] = pair
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		switch from, to := pairs[name][0], pairs[name][1]; {
		case from == to:
		case from.Digest == "" && to.Digest == "":
			lines = append(lines, fmt.Sprintf("%s %s → %s", name, cmp.Or(from.Value, "(none)"), cmp.Or(to.Value, "(none)")))
		case from.Name == "":
			lines = append(lines, name+" added")
		case to.Name == "":
			lines = append(lines, name+" removed")
		default:
			lines = append(lines, name+" changed")
		}
	}
	return lines
}

// Summary is some differences on one line of bounded length.
func Summary(differences []string) string {
	return excerpt.Head(excerpt.List(differences, mostNamed), 800)
}
