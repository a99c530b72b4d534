package version

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestTheVersionComesFromTheBestSource(t *testing.T) {
	dirty := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"}}
	for name, c := range map[string]struct {
		release, module string
		settings        []debug.BuildSetting
		want            string
	}{
		"a release outranks the module version":   {"v1.2.0", "v0.0.0-2026-abc", nil, "v1.2.0 (go"},
		"go install reports the module version":   {"", "v1.1.0", nil, "v1.1.0 (go"},
		"a build with no version says devel":      {"", "(devel)", nil, "devel (go"},
		"a changed checkout says it was modified": {"", "v1.1.0+dirty", dirty, "v1.1.0+dirty (commit 0123456789ab, modified, go"},
	} {
		t.Run(name, func(t *testing.T) {
			got := describe(c.release, &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}).String()
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want it to begin with %q", got, c.want)
			}
		})
	}
}
