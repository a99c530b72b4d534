package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

func TestAHostJoinsRunsAPodAndLeavesItsFilesAsTheyWere(t *testing.T) {
	withDefaults(t)
	h := newHost(t)
	before := snapshot(t, h)
	m := machineFor(h)
	m.Spec.SSH.Username = lab.User
	m.Spec.Kubernetes.NodeLabels = map[string]v1alpha3.LabelValue{"node-role.kubernetes.io/worker": "", "rack": "7"}
	m.Spec.Kubernetes.RegisterWithTaints = []string{"gpu=true:NoSchedule"}
	m.Spec.Kubernetes.MaxPods = 42
	create(t, m)
	awaitSettled(t, m)

	equal(t, "logins", logins(t, h), lab.Logins{Accepted: 1})
	node := nodeOf(t, m)
	equal(t, "providerID", node.Spec.ProviderID, "machina://"+m.Name)
	equal(t, "pod capacity", node.Status.Capacity.Pods().Value(), 42)
	expect.Contains(t, run(t, "kubectl", "get", "node", m.Name, "--show-labels"), "worker", "rack=7", "unbounded-kube.io/machine="+m.Name)
	expect.Contains(t, run(t, "kubectl", "get", "node", m.Name, "-o", "jsonpath={.spec.taints}"), `"key":"gpu"`)
	expect.Contains(t, run(t, "kubectl", "get", "mach", m.Name), h.IP, "Ready", "v"+lab.KubernetesVersion)
	log := run(t, "machina", "logs", m.Name)
	expect.Contains(t, log, "writing /etc/systemd/system/kubelet.service", "==> done")
	equal(t, "deliveries", strings.Count(log, "==> deliver"), 1)
	expect.Contains(t, m.Annotations[v1alpha3.HostKeysAnnotation], "ssh-ed25519")
	expect.NoError(t, noTokenFor(t.Context(), m))
	equal(t, "tokens on the host", on(t, h, `grep -rlE 'token: "[a-z0-9]{6}\.' /run/machina /etc /var/lib/machina /var/lib/kubelet || true`), "")
	runsPods(t, m)
	keepPodOn(t, m)

	remove(t, m)
	expect.NoError(t, isGone(t.Context(), node))
	sameFiles(t, before, snapshot(t, h))
	equal(t, "what is left running", on(t, h, `ps -eo comm= | grep -E 'kubelet|containerd|sleep' || true; grep -E 'kubelet|containerd|netns' /proc/mounts || true; ls -d /run/machina 2>/dev/null || true`), "")
	awaitEvent(t, m.Name, "Reset: ")
}

func noTokenFor(ctx context.Context, m *machine) error {
	var tokens corev1.SecretList
	err := r.Client.List(ctx, &tokens, client.InNamespace("kube-system"), client.MatchingLabels{v1alpha3.MachineLabel: m.Name})
	return errors.Join(err, expect.That(len(tokens.Items) == 0, "a token for %s is left", m.Name))
}

func TestHostsJoinThroughOneBastionAndThroughTwo(t *testing.T) {
	t.Parallel()
	outer := newHost(t)
	inner := r.TestHost(t, lab.HostOptions{Behind: outer})
	far := r.TestHost(t, lab.HostOptions{Behind: inner})
	near, m := machineFor(inner), machineFor(far)
	near.Spec.SSH.Bastion = &v1alpha3.Bastion{Login: v1alpha3.Login{Host: outer.IP}}
	m.Spec.SSH.Bastion = &v1alpha3.Bastion{Login: rig.Login(inner.IP), Via: []v1alpha3.Login{{Host: outer.IP, Username: lab.User}}}
	create(t, near)
	create(t, m)
	awaitSettled(t, near)
	awaitSettled(t, m)
	pins, err := m.PinnedKeys()
	expect.NoError(t, err)
	equal(t, "pinned bastions", len(pins.Bastions), 2)
	runsPods(t, m)
}
