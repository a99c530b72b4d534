package metrics

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"unbounded-kube.io/machina/test/programs"
)

const monitoring = "../../config/monitoring/"

var metricName = regexp.MustCompile(`\bmachina_[a-z_]+`)

func namesIn(text string) []string {
	var names []string
	for _, name := range metricName.FindAllString(text, -1) {
		names = append(names, regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func exported() []string {
	descriptions := make(chan *prometheus.Desc, 100)
	for _, c := range All() {
		c.Describe(descriptions)
	}
	close(descriptions)
	var text strings.Builder
	for d := range descriptions {
		text.WriteString(d.String())
	}
	return namesIn(text.String())
}

func TestTheManualAndTheDashboardShowExactlyTheMetricsThatExist(t *testing.T) {
	dashboard := read(t, monitoring+"dashboard.json")
	if !json.Valid([]byte(dashboard)) {
		t.Error("the dashboard is not JSON")
	}
	for what, text := range map[string]string{"the manual": read(t, "../../docs/metrics.md"), "the dashboard": dashboard} {
		if got := namesIn(text); !slices.Equal(got, exported()) {
			t.Errorf("%s has %v\nthe code has %v", what, got, exported())
		}
	}
}

func TestTheAlertsUseMetricsThatExistAndFireWhenTheyShould(t *testing.T) {
	for _, name := range namesIn(read(t, monitoring+"alerts.yaml")) {
		if !slices.Contains(exported(), name) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, args := range [][]string{{"check", "rules", monitoring + "alerts.yaml"}, {"test", "rules", monitoring + "alerts_test.yaml"}} {
		if out, err := exec.Command(programs.Promtool(t), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, out)
		}
	}
}
