package excerpt

import "testing"

func TestAnExcerptFitsItsSizeAndSplitsNoCharacter(t *testing.T) {
	for _, c := range []struct {
		text       string
		size       int
		head, tail string
	}{
		{"abcdef", 6, "abcdef", "abcdef"},
		{"abcdefg", 6, "abc…", "…efg"},
		{"äöüäöü", 8, "äö…", "…öü"},
	} {
		if head, tail := Head(c.text, c.size), Tail(c.text, c.size); head != c.head || tail != c.tail {
			t.Errorf("%q in %d bytes: got %q and %q, want %q and %q", c.text, c.size, head, tail, c.head, c.tail)
		}
	}
}

func TestAListCountsWhatItLeavesOut(t *testing.T) {
	for want, items := range map[string][]string{
		"":                nil,
		"a, b, c":         {"a", "b", "c"},
		"a, b and 2 more": {"a", "b", "c", "d"},
	} {
		if got := List(items, 2); got != want {
			t.Errorf("%q: got %q, want %q", items, got, want)
		}
	}
}
