package e2e

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
	"unbounded-kube.io/machina/test/sshtest"
)

// inCheckout runs a command of the build on this machine.
func inCheckout(t *testing.T, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", script, "build"}, args...)...)
	cmd.Dir = "../.."
	out, err := cmd.CombinedOutput()
	expect.NoError(t, expect.That(err == nil, "%s: %v\n%s", script, err, out))
	return string(out)
}

func labTemplate(t *testing.T) string {
	spec := rig.Kubernetes()
	// A release names its image by the address that it was pushed to, which has no TLS.
	spec.Runtime.RegistryMirrors[lab.RegistryAddress] = v1alpha3.MirrorURLs{"http://" + lab.RegistryAddress}
	text, err := yaml.Marshal(spec)
	expect.NoError(t, err)
	return file(t, string(text))
}

// reinstall puts back what the other tests need, after one has uninstalled machina.
func reinstall(t *testing.T) {
	t.Cleanup(func() {
		ctx := context.Background()
		out, err := r.Command(ctx, "machina", "uninstall", "--orphan").CombinedOutput()
		expect.NoError(t, errors.Join(expect.That(err == nil, "%s", out), r.Install(ctx)))
		expect.NoError(t, r.Command(ctx, "kubectl", "delete", "nodes", "--all").Run())
	})
}

func TestAnInstalledProgramJoinsAHostFromNothing(t *testing.T) {
	stopController(t)
	reinstall(t)
	dir := t.TempDir()
	inCheckout(t, `git clone -q "file://$PWD" "$1/clone"; cd "$1/clone"; CGO_ENABLED=0 GOBIN="$1/installed" go install -buildvcs=true ./cmd/...`, dir)
	commit := inCheckout(t, "git rev-parse HEAD")[:7]
	expect.NoError(t, os.RemoveAll(filepath.Join(dir, "clone")))
	run(t, "machina", "uninstall")
	expect.Contains(t, runFailing(t, "machina", "status"), "not installed")
	config := file(t, "artifacts: {mirror: "+r.Mirror.URL+"}")
	expect.Contains(t, run(t, "machina", "check", "--cluster"), "kubeadm")

	installed := program(filepath.Join(dir, "installed", "machina"))
	expect.Contains(t, installed.run(t, "version"), commit)

	h := newHost(t)
	args := []string{"join", lab.User + "@" + h.IP, "--ssh-key", r.SSHKeyFile, "--config", config, "--template", labTemplate(t)}
	m := rig.Machine(strings.ReplaceAll(h.IP, ".", "-"), h.IP)
	// The first try fails, and the same command mends it.
	on(t, h, "mv /etc/hosts /root")
	out, err := installed.try(t, args...)
	equal(t, "it fails", err != nil, true)
	expect.Contains(t, out, m.Name+": PreflightFailed: [HostsFile]")
	on(t, h, "mv /root/hosts /etc")
	out = installed.run(t, args...)
	expect.Contains(t, out, "one runs here", "Ready")
	expect.Lacks(t, out, "\x1b")
	runsPods(t, m)

	expect.Contains(t, run(t, "machina", "check", "--cluster"), "kubeadm")
	expect.Contains(t, runFailing(t, "machina", "uninstall"), "--orphan")
}

func TestTheShippedDeploymentJoinsAHostHandsOverAndRebootsItsOwnNode(t *testing.T) {
	stopController(t)
	reinstall(t)
	released := makeRelease(t)
	config, template := file(t, "artifacts: {mirror: "+r.Mirror.URL+"}"), labTemplate(t)
	first, second := newHost(t), newHost(t)
	released.machina.run(t, "uninstall")
	released.machina.run(t, "join", first.IP, "--name", first.Name, "--ssh-key", r.SSHKeyFile, "--config", config, "--template", template)
	released.checkManifests(t)
	released.checkChart(t)
	released.machina.run(t, "install", "--config", config)
	equal(t, "the image", run(t, "kubectl", "get", "deployment", "machina", "-n", v1alpha3.Namespace, "-o", "jsonpath={..image}"), released.image)
	replicas := run(t, "kubectl", "get", "pods", "-n", v1alpha3.Namespace, "-o", "name")

	expect.Contains(t, run(t, "kubectl", "create", "machine", second.Name, "--host", second.IP, "--user", lab.User, "--ssh-key", r.SSHKeyFile, "--template", template, "--wait"), "reused", "Ready")
	runsPods(t, machineFor(second))
	run(t, "kubectl", "taint", "node", second.Name, "keep-off:NoSchedule")

	leader := func(ctx context.Context) string {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: v1alpha3.LeaderLease}}
		expect.NoError(t, refresh(ctx, lease))
		pod, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		return pod
	}
	old := leader(t.Context())
	run(t, "kubectl", "delete", "pod", "-n", v1alpha3.Namespace, old, "--wait=false")
	eventually(t, func(ctx context.Context) error {
		return expect.That(leader(ctx) != old && leader(ctx) != "", "%s still leads", old)
	})
	expect.Contains(t, replicas, old)

	run(t, "machina", "reboot", first.Name, "--wait", "--timeout", "3m")
	equal(t, "boots", on(t, first, "grep -c 'Server listening on 0.0.0.0' /var/log/sshd.log"), "2")
	equal(t, "cordoned", nodeOf(t, machineFor(first)).Spec.Unschedulable, false)

	// It cannot hand back the last node that it can run on. It says so, and a controller outside finishes the work.
	last := machineFor(first)
	expect.NoError(t, r.Client.Delete(t.Context(), last))
	await(t, last, "held by the controller's own budget", func(s v1alpha3.MachineStatus) bool {
		return strings.Contains(s.Message, "held by disruption budget machina") && !strings.Contains(s.Message, "waiting for pods")
	})
	expect.Contains(t, last.Status.Message, "run it outside the cluster")
	run(t, "kubectl", "-n", v1alpha3.Namespace, "delete", "deployment", "machina", "--cascade=foreground")
	var err error
	controller, err = r.StartController(t.Context(), sharedConfig)
	expect.NoError(t, err)
	eventually(t, func(ctx context.Context) error { return isGone(ctx, last) })
	controller.Stop()
}

func TestImportCanRunTwiceAndNoSecretIsOverwritten(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	m := spare("imported", h.IP)
	cleanUp(t, m)
	args := func(rows string) []string {
		return []string{"import", file(t, "name,address,taints,labels\n"+rows), "--ssh-key", r.SSHKeyFile, "--secret", "imported"}
	}
	expect.Contains(t, runFailing(t, "machina", args("imported,"+h.IP+",,\nbad,"+h.SecondIP+"other,no-effect,\n")...), "nothing was created", "line 3")
	expect.NoError(t, isGone(t.Context(), m))

	good := append(args("imported,"+h.IP+",,rack=1\n"), "--spare", "--wait")
	expect.Contains(t, run(t, "machina", good...), "secret/imported created", "machine/imported created", "Available")
	expect.Contains(t, run(t, "machina", good...), "secret/imported reused", "machine/imported unchanged")
	expect.Contains(t, run(t, "machina", append(args("imported,"+h.IP+",,row=2\n"), "--spare", "-o", "yaml")...), "configured", `rack: "1"`, `row: "2"`)

	create := []string{"create", "machine", "another", "--host", h.IP, "--secret", "imported", "--ssh-key", file(t, string(sshtest.NewKey().PEM))}
	expect.Contains(t, runFailing(t, "kubectl", create...), "never overwritten")
	expect.Contains(t, run(t, "machina", "status", "-o", "json"), `"name": "imported"`)
}

func TestABundleIsAMirror(t *testing.T) {
	dir := t.TempDir()
	versions := ", containerd: " + lab.ContainerdVersion + ", runc: " + lab.RuncVersion + ", cniPlugins: " + lab.CNIPluginsVersion + "}"
	run(t, "machina", "bundle", "--version", newVersion, "--arch", runtime.GOARCH, "--config", file(t, "artifacts: {mirror: "+r.Mirror.URL+versions), dir)
	reconfigure(t, "artifacts: {mirror: "+dir+", cacheDir: "+t.TempDir()+versions)
	downloads := r.Mirror.Requests(lab.Kubelet.Path(lab.KubernetesVersion))
	join(t, func(m *machine) { m.Spec.Kubernetes.Runtime.Versions = v1alpha3.RuntimeVersions{} })
	equal(t, "downloads from the lab's mirror", r.Mirror.Requests(lab.Kubelet.Path(lab.KubernetesVersion)), downloads)

	get := func(addr, path string) string {
		reply, err := http.Get("http://" + addr + path)
		expect.NoError(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		expect.NoError(t, err)
		return string(body)
	}
	equal(t, "the probes", get(probeAddr, "/healthz")+get(probeAddr, "/readyz"), "okok")
	eventually(t, func(context.Context) error {
		return expect.That(strings.Contains(get(metricsAddr, "/metrics"), `machina_machines{phase="Ready"} 1`), "no Machine is counted as Ready")
	})
	expect.Contains(t, get(metricsAddr, "/metrics"), "machina_time_to_ready_seconds_count 1", `machina_step_duration_seconds_count{step="deliver"} 1`, "machina_pushed_bytes_total", `workqueue_depth{controller="machine"`)
	equal(t, "the exit code after SIGTERM", controller.Stop(), 0)
	var err error
	controller, err = r.StartController(t.Context(), sharedConfig) // to clean up
	expect.NoError(t, err)
}

func TestOnlyAVerboseControllerLogsEachOperation(t *testing.T) {
	const line = "Starting an operation"
	stopController(t)
	config, err := r.WriteConfig()
	expect.NoError(t, err)
	var log strings.Builder
	cmd := r.Command(t.Context(), "machina", "controller", "--config", config, "--verbose")
	cmd.Stderr = &log
	expect.NoError(t, cmd.Start())
	m := spare("verbose", newHost(t).IP)
	expect.NoError(t, r.Client.Create(t.Context(), m))
	awaitPhase(t, m, v1alpha3.PhaseAvailable)
	remove(t, m)
	expect.NoError(t, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()))
	expect.Contains(t, log.String(), line)
	equal(t, "what the other controllers logged", controllerLog(t, line), "")
}
