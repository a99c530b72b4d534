package fields

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEachDifferenceIsNamedAndNoSecretIsShown(t *testing.T) {
	for _, c := range []struct{ was, now, want string }{
		{`{"a":1,"b":{"c":"x"}}`, `{"b":{"c":"x"},"a":1}`, ""},
		{`{}`, `{"sysctls":{"vm.swappiness":"1"}}`, "sysctls[vm.swappiness] (none) → 1"},
		{`{"maxPods":50,"label":""}`, `{"maxPods":60}`, `label "" → (none), maxPods 50 → 60`},
		{`{"modules":["a"]}`, `{"modules":["a","b"]}`, `modules ["a"] → ["a","b"]`},
		{`{"hooks":[{"name":"a","when":"X"},{"name":"b"}]}`, `{"hooks":[{"name":"b"},{"name":"a","when":"Y"}]}`, "hooks[a].when X → Y"},
		{`{"proxy":"http://me:old@proxy"}`, `{"proxy":"http://me:new@proxy"}`, "proxy changed"},
		{`{}`, `{"mirrors":["https://m","https://me:new@m"]}`, "mirrors added"},
		{`{"staticPodURLHeader":{"Auth":["new"]}}`, `{}`, "staticPodURLHeader.Auth removed"},
		{`{"text":"a"}`, `{"text":"a\nb"}`, "text changed"},
	} {
		if got := Summary(Differences(Of("", json.RawMessage(c.was)), Of("", json.RawMessage(c.now)))); got != c.want {
			t.Errorf("from %s to %s: got %q, want %q", c.was, c.now, got, c.want)
		}
	}
}

func FuzzAValueDiffersFromItselfInNothing(f *testing.F) {
	f.Add(`{"a":[{"name":1},null,[2]],"":{"b":[]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if lines := Differences(Of("", json.RawMessage(text)), Of("", json.RawMessage(text))); lines != nil {
			t.Error(strings.Join(lines, "\n"))
		}
	})
}
