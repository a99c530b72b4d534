package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

func TestAGoodHostJoinsWhileAHundredOthersNeverSpeak(t *testing.T) {
	reconfigure(t, "{tcpProbeTimeout: 1h, sshConnectTimeout: 1h, maxConcurrentProvisions: 1}")
	silent, err := net.Listen("tcp", lab.IP+":0") // the kernel accepts, and nothing speaks
	expect.NoError(t, err)
	defer silent.Close()
	dead := make([]*machine, 100)
	for i := range dead {
		dead[i] = rig.Machine(fmt.Sprint("silent-", i), silent.Addr().String())
		create(t, dead[i])
	}
	join(t)
	for _, m := range dead {
		expect.NoError(t, refresh(t.Context(), m))
		equal(t, "a silent host's attempts", m.Status.Attempts, 0)
	}
}

func TestAMissingOrCorruptReleaseInstallsNothing(t *testing.T) {
	t.Parallel()
	expect.NoError(t, r.Mirror.AddCorrupt(lab.Kubelet, "1.34.77"))
	h := newHost(t)
	before := snapshot(t, h)
	m := machineFor(h)
	m.Spec.Kubernetes.Version = "v1.34.77"
	create(t, m)
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonArtifactUnavailable), "1.34.77", "checksum")
	for version, want := range map[string]string{"v1.34.78": "1.34.78", "v1.30.0": "behind the API server"} {
		edit(t, m, func() { m.Spec.Kubernetes.Version = version })
		await(t, m, want, func(s v1alpha3.MachineStatus) bool {
			return s.Phase == v1alpha3.PhaseFailed && strings.Contains(s.Message, want)
		})
	}
	edit(t, m, func() { m.Spec.Kubernetes.KubeletConfig.Raw = []byte(`{"maxPod": 3}`) })
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonSpecInvalid), `unknown field "maxPod"`)
	sameFiles(t, before, snapshot(t, h))
}

func TestAFailingScriptIsNamedAndAnEndlessOneIsStopped(t *testing.T) {
	reconfigure(t, "provisioningTimeout: 4s")
	h := newHost(t)
	before := snapshot(t, h)
	m := machineFor(h)
	// With a timeout of its own, it outlasts provisioningTimeout.
	drivers := hook(t, "drivers", v1alpha3.BeforeJoin, "sleep 5; echo no such card >&2; exit 7")
	drivers.Timeout = &metav1.Duration{Duration: time.Minute}
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{drivers}
	create(t, m)
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonStepFailed), "hook drivers", "exit code 7", "machina logs")
	expect.Contains(t, run(t, "machina", "logs", m.Name), "no such card", "==> failed")

	endless := hook(t, "endless", v1alpha3.BeforeJoin, "trap '' TERM; echo thinking; sleep 1d")
	edit(t, m, func() { m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{endless} })
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonTimedOut), "hook endless")
	equal(t, "processes left", on(t, h, "pgrep -x sleep || true"), "")

	standIn(t, h, "ln", "exec sleep 1d")
	edit(t, m, func() { m.Spec.Kubernetes.Hooks = nil })
	await(t, m, "stopped", func(s v1alpha3.MachineStatus) bool {
		return strings.Contains(s.Message, "timed out after 4s in step configure")
	})
	equal(t, "processes left", on(t, h, "rm /usr/local/bin/*; pgrep -x sleep || true"), "")

	remove(t, m)
	sameFiles(t, before, snapshot(t, h))
}

func TestANameOrAHostThatIsTakenIsLeftAlone(t *testing.T) {
	t.Parallel()
	h := r.TestHost(t, lab.HostOptions{SecondNIC: true})
	foreign := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "taken-" + h.Name}}
	create(t, foreign)
	m := machineFor(h)
	m.Spec.Kubernetes.NodeRef = &v1alpha3.NodeRef{Name: foreign.Name}
	create(t, m)
	awaitReason(t, m, v1alpha3.ReasonNodeNameTaken)
	expect.NoError(t, refresh(t.Context(), foreign))
	equal(t, "labels on the other Node", foreign.Labels[v1alpha3.MachineLabel], "")
	equal(t, "logins", logins(t, h), lab.Logins{})

	// The two race for the host.
	second := rig.Machine(h.Name+"-again", h.SecondIP)
	remove(t, foreign)
	create(t, second)
	var winner, loser *machine
	eventually(t, func(ctx context.Context) error {
		err := errors.Join(refresh(ctx, m), refresh(ctx, second))
		if winner, loser = m, second; second.Status.Phase == v1alpha3.PhaseReady {
			winner, loser = second, m
		}
		return errors.Join(err, expect.That(winner.Status.Phase == v1alpha3.PhaseReady, "neither is Ready"))
	})
	expect.Contains(t, awaitReason(t, loser, v1alpha3.ReasonHostInUse), winner.Name)
	remove(t, loser)
	runsPods(t, winner)
}

func TestTheOperatorsOwnTokenIsReadLateAndKept(t *testing.T) {
	t.Parallel()
	token := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootstrap-token-own123"}, Type: corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": "own123", "token-secret": "0000000000000000", "usage-bootstrap-authentication": "true"},
	}
	create(t, token)
	h := newHost(t)
	m := machineFor(h)
	m.Spec.Kubernetes.BootstrapTokenRef = &v1alpha3.BootstrapTokenRef{Name: token.Name}
	slow := hook(t, "slow", v1alpha3.BeforeJoin, "until [ -e /go ]; do sleep 0.05; done")
	slow.Timeout = &metav1.Duration{Duration: time.Hour}
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{slow}
	create(t, m)
	await(t, m, "in its hook", func(s v1alpha3.MachineStatus) bool { return s.Step == "hook slow" })
	edit(t, token, func() { token.Data["token-secret"] = []byte("1111111111111111") })
	on(t, h, "touch /go")
	awaitSettled(t, m)
	expect.NoError(t, refresh(t.Context(), token))
	expect.Contains(t, run(t, "kubectl", "get", "csr", "-o", "jsonpath={.items[*].spec.username}"), "system:bootstrap:own123")
}

func TestANodeJoinsAgainWhenItsNodeIsDeletedOrItsCertificateHasExpired(t *testing.T) {
	t.Parallel()
	h, m := join(t, func(m *machine) { m.Spec.Kubernetes.RegisterWithTaints = []string{"kept:NoSchedule"} })
	old := nodeOf(t, m)
	expect.NoError(t, r.Client.Delete(t.Context(), old))
	node := old.DeepCopy()
	eventually(t, func(ctx context.Context) error {
		return errors.Join(refresh(ctx, node), expect.That(node.UID != old.UID, "it is the old Node"))
	})
	awaitSettled(t, m)
	expect.Contains(t, fmt.Sprint(nodeOf(t, m).Spec.Taints), "kept")

	const path = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	on(t, h, `systemctl stop kubelet; rm "$1"; printf %s "$2" > "$1"; systemctl start kubelet`, path, expiredCertificate(t, m))
	awaitPhase(t, m, v1alpha3.PhaseDegraded)
	awaitSettled(t, m)
	runsPods(t, m)
	expect.NoError(t, noTokenFor(t.Context(), m))
}
