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
