package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/reconcile/forecast"
	"unbounded-kube.io/machina/test/expect"
)

// gitRack is a rack whose pool is kept in a file, as it would be in git.
type gitRack struct {
	*rack
	spec v1alpha3.MachinePoolSpec
	file string
}

// write saves the file with a change, and applies nothing.
func (k *gitRack) write(change func(*v1alpha3.MachinePoolSpec)) {
	k.Helper()
	change(&k.spec)
	text, err := yaml.Marshal(v1alpha3.MachinePool{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha3.GroupVersion.String(), Kind: "MachinePool"},
		ObjectMeta: metav1.ObjectMeta{Name: k.pool.Name, Labels: map[string]string{"repo": k.pool.Name}}, Spec: k.spec,
	})
	expect.NoError(k.T, errors.Join(err, os.WriteFile(k.file, text, 0o600)))
}

// plan returns what machina plan prints about the file, and checks its exit code.
func (k *gitRack) plan(wantCode int, flags ...string) string {
	k.Helper()
	config, err := r.WriteConfig()
	expect.NoError(k.T, err)
	out, err := output(k.T, "machina", append([]string{"plan", "-f", k.file, "--config", config}, flags...)...)
	if code := exitCode(err); code != wantCode {
		k.Fatalf("machina plan exited with %d, want %d:\n%s", code, wantCode, out)
	}
	return string(out)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// merge plans a change and applies it. The function that it returns compares the plan with what has happened since.
func (k *gitRack) merge(change func(*v1alpha3.MachinePoolSpec)) (plan forecast.Plan, wentAsPlanned func()) {
	k.Helper()
	k.write(change)
	expect.NoError(k.T, json.Unmarshal([]byte(k.plan(1, "-o", "json")), &plan))
	plan.Machines = slices.DeleteFunc(plan.Machines, func(m forecast.Machine) bool { return m.Pool != k.pool.Name })
	equal(k.T, "Machines in the plan", len(plan.Machines), len(k.machines))
	before, cordoned := map[string]int{}, map[string]bool{}
	for _, m := range k.machines {
		expect.NoError(k.T, refresh(k.Context(), m))
		before[m.Name] = len(m.Status.History)
	}
	stop := follow(k.T, &corev1.NodeList{}, func(n *corev1.Node, _ bool) { cordoned[n.Name] = cordoned[n.Name] || n.Spec.Unschedulable })
	run(k.T, "kubectl", "apply", "-f", k.file)
	return plan, func() {
		k.Helper()
		stop()
		for _, planned := range plan.Machines {
			m := &machine{ObjectMeta: metav1.ObjectMeta{Name: planned.Name}}
			expect.NoError(k.T, refresh(k.Context(), m))
			var want, got []string
			for _, step := range planned.Steps {
				want = append(want, step.Summary)
			}
			for _, change := range m.Status.History[before[m.Name]:] {
				got = append(got, change.Message)
			}
			equal(k.T, "what happened to "+m.Name, fmt.Sprint(got, cordoned[m.Name]), fmt.Sprint(want, planned.Action == forecast.Drain))
		}
	}
}

func windowAt(opens time.Time) []v1alpha3.Window {
	berlin, _ := time.LoadLocation("Europe/Berlin") // the product brings the zones
	return []v1alpha3.Window{{Start: opens.In(berlin).Format("15:04"), Duration: metav1.Duration{Duration: 2 * time.Hour}, TimeZone: "Europe/Berlin"}}
}

// runAWeek takes a pool that runs the old version, and serves an app under a disruption budget, through an operator's week.
func runAWeek(t *testing.T, pool *rack, restartController func()) {
	k := &gitRack{rack: pool, spec: *pool.pool.Spec.DeepCopy(), file: filepath.Join(t.TempDir(), "pool.yaml")}
	k.write(func(s *v1alpha3.MachinePoolSpec) {
		s.DeletionProtection = true
		s.Template.Hooks = []v1alpha3.Hook{
			hook(t, "out", v1alpha3.AfterDrain, "echo AfterDrain >>/var/log/week"), hook(t, "in", v1alpha3.BeforeUncordon, "echo BeforeUncordon >>/var/log/week"),
		}
	})
	run(t, "kubectl", "apply", "-f", k.file)
	t.Cleanup(func() {
		_ = r.Command(context.Background(), "kubectl", "patch", "mpool", k.pool.Name, "--type=merge", `-p={"spec":{"deletionProtection":false}}`).Run()
	})
	disruptions := watchDisruptions(t, k.labels)

	k.refusesWhatCannotWork()
	k.upgradesInItsWindow()
	k.isPatchedOnce(restartController)
	k.stopsAtAFailingScript()
	most, _ := disruptions()
	equal(t, "most nodes changed at once", most, 1)

	controller.Stop()
	other := filepath.Join(t.TempDir(), "other.yaml")
	expect.NoError(t, os.WriteFile(other, []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "left", "labels": {"repo": "`+k.pool.Name+`"}}}`), 0o600))
	expect.Contains(t, runFailing(t, "kubectl", "apply", "-f", other, "--prune", "-l", "repo="+k.pool.Name, "--prune-allowlist=unbounded-kube.io/v1alpha3/MachinePool"), "deletionProtection")
	expect.NoError(t, refresh(t.Context(), k.pool))
	equal(t, "the pool is being deleted", k.pool.DeletionTimestamp != nil, false)
	restartController()
}

func (k *gitRack) refusesWhatCannotWork() {
	expect.Contains(k.T, k.plan(0), "change none")
	good := *k.spec.DeepCopy()
	for says, change := range map[string]func(*v1alpha3.KubernetesSpec){
		"newer than": func(s *v1alpha3.KubernetesSpec) { s.Version = "v1.99.0" },
		"1.33.99":    func(s *v1alpha3.KubernetesSpec) { s.Version = "v1.33.99" },
		"maxOpenFilez": func(s *v1alpha3.KubernetesSpec) {
			s.KubeletConfig = &runtime.RawExtension{Raw: []byte(`{"maxOpenFilez": 1}`)}
		},
	} {
		k.write(func(s *v1alpha3.MachinePoolSpec) { change(&s.Template) })
		expect.Contains(k.T, k.plan(2), "Refused:", says)
		k.spec = *good.DeepCopy()
	}
	pod := keepPodOn(k.T, k.machines[0])
	budget := protect(k.T, k.machines[0].Name)
	k.write(func(s *v1alpha3.MachinePoolSpec) { s.Template.Version = newVersion })
	expect.Contains(k.T, k.plan(1), "Blocked:", pod.Name+" is held by disruption budget "+budget.Name)
	remove(k.T, pod)
	k.spec = good
}

func (k *gitRack) upgradesInItsWindow() {
	opens := time.Now().Add(6 * time.Hour).Truncate(time.Minute)
	plan, wentAsPlanned := k.merge(func(s *v1alpha3.MachinePoolSpec) {
		s.Template.Version, s.Template.Maintenance.Windows = newVersion, windowAt(opens)
		s.Template.NodeLabels["week"] = "one"
	})
	for i, m := range k.machines {
		expect.Contains(k.T, awaitReason(k.T, m, v1alpha3.ReasonWaitingForWindow), "next maintenance window")
		steps := plan.Machines[i].Steps
		equal(k.T, "the window in the plan and in status", steps[len(steps)-1].NotBefore.Equal(m.Status.NextWindow.Time), true)
		awaitOn(k.T, k.hosts[m.Name], "test -x /opt/machina/kubelet/"+strings.TrimPrefix(newVersion, "v")+"/kubelet")
		equal(k.T, "kubelet before the window", nodeOf(k.T, m).Status.NodeInfo.KubeletVersion, oldVersion)
	}

	// This one opens by the clock, with no event.
	opens = time.Now().Add(65 * time.Second).Truncate(time.Minute)
	k.write(func(s *v1alpha3.MachinePoolSpec) { s.Template.Maintenance.Windows = windowAt(opens) })
	run(k.T, "kubectl", "apply", "-f", k.file)
	for _, m := range k.machines {
		await(k.T, m, "upgraded", func(s v1alpha3.MachineStatus) bool { return s.KubernetesVersion == newVersion && s.Disruption == nil })
		change := m.Status.History[len(m.Status.History)-1]
		equal(k.T, "it began before the window", change.Time.Add(-time.Duration(change.Seconds)*time.Second).Before(opens), false)
	}
	k.settle()
	wentAsPlanned()
	expect.Contains(k.T, run(k.T, "machina", "status", k.machines[0].Name), "kubelet "+oldVersion+" → "+newVersion+", ", " CPUs")

	_, wentAsPlanned = k.merge(func(s *v1alpha3.MachinePoolSpec) { s.Template.MaxPods = 99 })
	k.settle()
	wentAsPlanned()
}

// isPatchedOnce kills the controller while the second host's script runs.
func (k *gitRack) isPatchedOnce(restartController func()) {
	const patch = `echo patch >>/var/log/week; echo "patching $MACHINE_NAME"
		for _ in $(seq 1800); do [ -e /run/hold ] && sleep 0.1; done; touch /run/reboot-required`
	boots := map[string]string{}
	for name, h := range k.hosts {
		boots[name] = on(k.T, h, "touch /run/hold; : >/var/log/week; cat /proc/sys/kernel/random/boot_id")
	}
	var out strings.Builder
	cmd := r.Command(k.Context(), "machina", "run", "--name", "patch", "--pool", k.pool.Name, "--reboot", "IfRequired", "--", patch)
	cmd.Stdout, cmd.Stderr = &out, &out
	expect.NoError(k.T, cmd.Start())
	cleanUp(k.T, &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{Name: "patch"}})
	waiting := maps.Clone(k.hosts)
	for turn := range len(k.hosts) {
		var name string
		eventually(k.T, func(ctx context.Context) error {
			for name = range waiting {
				if _, err := waiting[name].Run(ctx, "grep -q patch /var/log/week"); err == nil {
					return nil
				}
			}
			return errors.New("no other script has begun")
		})
		if turn == 1 {
			controller.Kill()
			restartController()
			await(k.T, k.machine(name), "followed again", func(s v1alpha3.MachineStatus) bool { return s.Step == "script" })
		}
		on(k.T, waiting[name], "rm /run/hold")
		delete(waiting, name)
	}
	if err := cmd.Wait(); err != nil {
		k.Fatalf("machina run: %v\n%s", err, &out)
	}
	expect.Contains(k.T, out.String(), "[####################] 3/3")
	for name, h := range k.hosts {
		expect.Contains(k.T, out.String(), name+" | patching "+name, name+": Succeeded: rebooted")
		equal(k.T, "what ran on "+name, strings.Join(strings.Fields(on(k.T, h, "cat /var/log/week")), " "), "AfterDrain patch BeforeUncordon")
		expect.Lacks(k.T, on(k.T, h, "cat /proc/sys/kernel/random/boot_id"), boots[name])
	}
}

func (k *rack) machine(name string) *machine {
	return k.machines[slices.IndexFunc(k.machines, func(m *machine) bool { return m.Name == name })]
}

func (k *gitRack) stopsAtAFailingScript() {
	cleanUp(k.T, &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{Name: "fails"}})
	out := runFailing(k.T, "machina", "run", "--name", "fails", "--pool", k.pool.Name, "--drain=false", "--", "sh", "-c", "touch /run/tried; echo no such package >&2; exit 100")
	var tried []string
	for name, h := range k.hosts {
		if _, err := h.Run(k.Context(), "test -e /run/tried"); err == nil {
			tried = append(tried, name)
		}
	}
	equal(k.T, "hosts that ran it", len(tried), 1)
	expect.Contains(k.T, out, "stopped at "+tried[0]+", with 2 not begun: the script exited with 100", tried[0]+" | no such package")
	expect.Contains(k.T, run(k.T, "machina", "logs", tried[0], "--operation", "fails"), "no such package\n==> Failed")
}
