package inventory

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var rangePattern = regexp.MustCompile(`\[(?:(\d{0,9}):(\d{1,9})|([a-z]):([a-z])|([A-Z]):([A-Z]))(?::(\d{1,9}))?\]`)

// expandRanges turns node[01:03] into node01, node02 and node03. Letters, a step and several ranges work too.
func expandRanges(pattern string) ([]string, error) {
	if len(pattern) > 300 {
		return nil, fmt.Errorf("%.30q… is too long for a host", pattern)
	}
	if inner, _, ok := strings.Cut(pattern, "]"); ok && strings.HasPrefix(inner, "[") {
		if _, err := netip.ParseAddr(inner[1:]); err == nil {
			return []string{pattern}, nil
		}
	}
	names, rest := []string{""}, pattern
	for {
		found := rangePattern.FindStringSubmatch(rest)
		if found == nil {
			break
		}
		values, err := rangeValues(cmp.Or(found[1], found[3], found[5], "0"), cmp.Or(found[2], found[4], found[6]), cmp.Or(found[7], "1"))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(names)*len(values) > MaxHosts {
			return nil, fmt.Errorf("%s: %w", pattern, errTooManyHosts)
		}
		var before string
		before, rest, _ = strings.Cut(rest, found[0])
		var longer []string
		for _, name := range names {
			for _, value := range values {
				longer = append(longer, name+before+value)
			}
		}
		names = longer
	}
	for i := range names {
		names[i] += rest
	}
	if strings.ContainsAny(names[0], "[]") {
		return nil, fmt.Errorf("%s: a range is written as in node[01:20], node[1:9:2] or node-[a:f]", pattern)
	}
	return names, nil
}

func rangeValues(first, last, stride string) ([]string, error) {
	step, _ := strconv.Atoi(stride)
	from, notNumber := strconv.Atoi(first)
	to, _ := strconv.Atoi(last)
	write := strconv.Itoa
	switch {
	case notNumber != nil:
		from, to = int(first[0]), int(last[0])
		write = func(letter int) string { return string(rune(letter)) }
	case len(first) > 1 && first[0] == '0':
		if len(first) != len(last) {
			return nil, fmt.Errorf("%s and %s must have the same number of digits", first, last)
		}
		write = func(n int) string { return fmt.Sprintf("%0*d", len(first), n) }
	}
	if from > to || step == 0 {
		return nil, fmt.Errorf("the range from %s to %s in steps of %d is empty", first, last, step)
	}
	if (to-from)/step >= MaxHosts {
		return nil, errTooManyHosts
	}
	var values []string
	for n := from; n <= to; n += step {
		values = append(values, write(n))
	}
	return values, nil
}
