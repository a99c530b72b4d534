package fleet_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fleet"
)

func TestMaxConcurrentReconcilesIsTheNumberOfWorkers(t *testing.T) {
	startController(t, "maxConcurrentReconciles: 3")
	_, machines := add(t, "worked", 1)
	awaitSettled(t, machines...)
	families, err := ctrlmetrics.Registry.Gather()
	expect.NoError(t, err)
	workers := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "controller_runtime_max_concurrent_reconciles" {
				workers[metric.GetLabel()[0].GetValue()] = metric.GetGauge().GetValue()
			}
		}
	}
	if workers["machine"] != 3 || workers["csr"] != 3 {
		t.Errorf("workers: %v", workers)
	}
}

func TestReleaseFilesAreKeptInTheCacheDir(t *testing.T) {
	cache := filepath.Join(f.Dir, "cache")
	expect.NoError(t, os.RemoveAll(cache))
	startController(t, "")
	_, machines := add(t, "cached", 1)
	awaitSettled(t, machines...)
	if kept, err := os.ReadDir(cache); len(kept) == 0 {
		t.Errorf("nothing is in %s (%v)", cache, err)
	}
}

// stalling listens on loopback, sends the greeting and then nothing.
func stalling(t *testing.T, greeting string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, greeting) // the Machine's message tells if it did not arrive
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAStalledHostIsGivenUpAndTriedAgainWhenTheConfigSays(t *testing.T) {
	startController(t, "tcpProbeTimeout: 2s\nsshConnectTimeout: 3s\nrequeue: {pending: 100h}")
	silent, slow := fleet.Machine("silent", stalling(t, "")), fleet.Machine("slow", stalling(t, "SSH-2.0-slow\r\n"))
	expect.NoError(t, f.Client.Create(t.Context(), silent))
	expect.NoError(t, f.Client.Create(t.Context(), slow))
	for m, want := range map[*v1alpha3.Machine]string{silent: "sends nothing within 2s", slow: "does not finish the SSH login within 3s"} {
		await(t, "given up", func(s v1alpha3.MachineStatus) bool { return s.Failure != nil }, m)
		if s := m.Status; !strings.Contains(s.Message, want) || time.Until(s.NextAttemptTime.Time) < 9*time.Hour {
			t.Errorf("%s, until %s; want %q", s.Message, s.NextAttemptTime, want)
		}
	}
}

func TestAForcedDrainGoesOnAfterTheConfigsDrainTimeout(t *testing.T) {
	startController(t, "drainTimeout: 1ms")
	_, machines := add(t, "drained", 1, func(m *v1alpha3.Machine) { m.Spec.Kubernetes.Drain.Force = true })
	awaitSettled(t, machines...)
	// No kubelet is there to end it.
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "lingering-"},
		Spec:       corev1.PodSpec{NodeName: machines[0].Name, Containers: []corev1.Container{{Name: "a", Image: "a"}}},
	}
	expect.NoError(t, f.Client.Create(t.Context(), pod))
	expect.NoError(t, f.Client.Delete(t.Context(), machines[0]))
	awaitGone(t, machines[0])
	expect.NoError(t, f.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
}
