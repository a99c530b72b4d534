package config

import (
	"fmt"
	"strings"
)

// suggest gives the remedy for an unknown key.
func suggest(name string, known []key) string {
	best, bestDistance := "", min(3, len(name)/3)+1
	for _, k := range known {
		if d := distance(strings.ToLower(name), strings.ToLower(k.name)); d < bestDistance {
			best, bestDistance = k.name, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %s?", best)
	}
	for _, k := range known {
		if inner, ok := find(k.section, strings.TrimPrefix(name, k.name+".")); ok {
			return fmt.Sprintf("put %s on an indented line under `%s:`", inner.name, k.name)
		}
	}
	return "the keys here are " + names(known)
}

// explainSyntax adds the likely cause to a YAML error, where that is something that pasting leaves and eyes miss.
func explainSyntax(err error, data []byte) error {
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Errorf("%w; line %d has a tab, and YAML is indented with spaces, not tabs", err, number)
		case strings.Contains(line, "\u00a0"):
			return fmt.Errorf("%w; line %d has a non-breaking space, so type its spaces again", err, number)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%w; line %d is a Markdown fence, so remove it", err, number)
		}
	}
	return err
}

// distance counts the insertions, deletions and substitutions between two words.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
