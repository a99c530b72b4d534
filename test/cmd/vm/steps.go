package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/lab"
)

func (l *life) bootHost(options lab.HostOptions) step {
	return step{"boot a lab host", func(ctx context.Context) error {
		options.Name = l.machine.Name
		h, err := l.AddHost(ctx, options)
		if err == nil {
			l.host, l.machine.Spec.SSH.Host = h, h.IP
		}
		return err
	}}
}

func (l *life) bootVM(options lab.VMOptions) step {
	return step{"boot a virtual machine", func(ctx context.Context) (err error) {
		if l.vm, err = l.StartVM(ctx, options); err == nil {
			l.host, l.machine.Spec.SSH.Host = l.vm, lab.VMAddress
		}
		return err
	}}
}

func (l *life) create(ctx context.Context) error { return l.Client.Create(ctx, l.machine) }

func (l *life) join() step { return step{"join", all(l.create, l.settles)} }

func (l *life) retry() action { return l.run("machina", "retry", l.machine.Name) }

func (l *life) askForUpgrade() action {
	return l.patch(`{"spec":{"kubernetes":{"version":"v` + lab.KubernetesVersion + `"}}}`)
}

func (l *life) runsNewKubelet() action {
	return l.shows("readlink /proc/$(systemctl show --value -p MainPID kubelet)/exe", lab.KubernetesVersion)
}

func (l *life) upgrade() step {
	return step{"upgrade", all(l.askForUpgrade(), l.settles, l.runsNewKubelet())}
}

func (l *life) podRuns() step { return step{"a pod runs", l.podShows("echo hello", "hello")} }

func (l *life) reset() step {
	const left = "echo left:$(ls -d /{opt,etc,var/lib}/machina /var/lib/kubelet /etc/systemd/system/{kubelet,containerd}.service 2>/dev/null; pgrep -l kubelet):"
	actions := []action{l.run("kubectl", "delete", "mach/"+l.machine.Name), l.shows(left, "left::")}
	if !l.machine.Spec.Kubernetes.Runtime.UseExisting {
		actions = append(actions, l.shows("echo left:$(ls -d /var/lib/containerd 2>/dev/null; pgrep -l containerd):", "left::"))
	}
	return step{"reset, with nothing left", all(actions...)}
}

func (l *life) patch(json string) action {
	return func(ctx context.Context) error {
		return l.Client.Patch(ctx, l.machine, client.RawPatch(types.MergePatchType, []byte(json)))
	}
}

// settles waits until the node is Ready and up to date, and machina's test pod has run.
func (l *life) settles(ctx context.Context) error {
	return l.await(ctx, func(s v1alpha3.MachineStatus) (bool, error) {
		if s.Phase == v1alpha3.PhaseFailed && s.Failure.Reason == v1alpha3.ReasonStepFailed || s.Verification.HasFailed() {
			return false, errors.New(s.Message)
		}
		return s.Phase == v1alpha3.PhaseReady && s.Failure == nil && !s.Verification.IsPending() && meta.IsStatusConditionTrue(s.Conditions, v1alpha3.ConditionUpToDate), nil
	})
}

// says waits until the Machine's message has all the parts.
func (l *life) says(parts ...string) action {
	return func(ctx context.Context) error {
		return l.await(ctx, func(s v1alpha3.MachineStatus) (bool, error) { return has(s.Message, parts...) == nil, nil })
	}
}

func (l *life) saysNothing(ctx context.Context) error {
	return l.await(ctx, func(s v1alpha3.MachineStatus) (bool, error) { return s.Message == "", nil })
}

// await prints what the Machine says meanwhile.
func (l *life) await(ctx context.Context, done func(v1alpha3.MachineStatus) (bool, error)) error {
	var said string
	return wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var m v1alpha3.Machine
		if err := l.Client.Get(ctx, client.ObjectKeyFromObject(l.machine), &m); err != nil || m.Status.ObservedGeneration != m.Generation {
			return false, err
		}
		if says := fmt.Sprintf("%s: %s", m.Status.Phase, m.Status.Message); says != said && m.Status.Step == "" {
			said = says
			fmt.Printf("%18s%s\n", "", says)
		}
		return done(m.Status)
	})
}

func (l *life) run(command ...string) action { return l.prints(command) }

// prints runs kubectl or machina, which must succeed and print all the parts.
func (l *life) prints(command []string, parts ...string) action {
	return func(ctx context.Context) error {
		out, err := l.Command(ctx, command[0], command[1:]...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, out)
		}
		return has(string(out), parts...)
	}
}

// shows runs a script on the host, which must succeed and print all the parts.
func (l *life) shows(script string, parts ...string) action {
	return func(ctx context.Context) error {
		out, err := l.host.Run(ctx, script)
		return errors.Join(err, has(out+"\n", parts...))
	}
}

func (l *life) podShows(script string, parts ...string) action {
	return func(ctx context.Context) error {
		log, err := l.RunPod(ctx, l.machine.Name, script)
		return errors.Join(err, has(log, parts...))
	}
}

func has(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is not in:\n%s", part, text)
		}
	}
	return nil
}
