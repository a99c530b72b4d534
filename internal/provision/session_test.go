package provision

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/provision/facts"
	"unbounded-kube.io/machina/internal/provision/reply"
)

// sessionOf is a session whose inspection has printed said.
func sessionOf(t *testing.T, said string) *session {
	t.Helper()
	g, err := goal.New(&v1alpha3.KubernetesSpec{}, "", goal.DefaultRelease("v1.34.3", config.DefaultConfig().Artifacts), nil)
	if err != nil {
		t.Fatal(err)
	}
	out, now := &reply.Replies{}, time.Unix(1000, 0)
	fmt.Fprintln(out, said) // too much is cut off, which is fine here
	return &session{MachineProvisioner: &MachineProvisioner{}, goal: g, facts: facts.Read(out, now, now)}
}

func TestARecordIsBelievedOnlyIfItIsThisMachines(t *testing.T) {
	stored, err := os.ReadFile("hostrecord/testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ machine, node, endpoint, want string }{
		{"rack1-07", "worker-7", "https://10.0.0.1:6443", ""},
		{"rack1-07", "worker-7", "https://elsewhere", "of the cluster at https://10.0.0.1:6443"},
		{"rack1-08", "worker-7", "https://10.0.0.1:6443", "Machine rack1-07"},
		{"rack1-07", "rack1-07", "https://10.0.0.1:6443", "joined as Node worker-7"},
	} {
		v := sessionOf(t, "")
		v.Cluster.APIServer, v.Owner = c.endpoint, Owner{Name: c.machine, NodeName: c.node}
		if err := v.takeRecord(string(stored)); (v.record != nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
