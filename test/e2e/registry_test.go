package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
)

func TestImagesComeFromARegistryWithItsOwnCAAndALoginThatIsRotated(t *testing.T) {
	t.Parallel()
	const first, second, inURL = `first "pass'word" \n`, "second-password", "password-in-a-url"
	harbor, mirror := r.Registry.TestPrivate(t, first), r.Registry.TestPrivate(t, inURL)
	dockerConfig := func(password string) string {
		return fmt.Sprintf(`{"auths": {"https://%s": {"auth": %q}}}`, harbor.Address, base64.StdEncoding.EncodeToString([]byte(lab.User+":"+password)))
	}
	login := secret(t, map[string]string{corev1.DockerConfigJsonKey: dockerConfig(first)})
	authorities := configMap(t, map[string]string{"harbor": harbor.CA, "mirror": mirror.CA})
	k := newRack(t, "private", 1, func(s *v1alpha3.MachinePoolSpec) {
		s.Replicas, s.Template.Runtime.SandboxImage = new(int32(1)), harbor.Address+"/busybox:1"
		s.Template.Runtime.RegistryMirrors["mirrored.example"] = []string{"https://" + lab.User + ":" + inURL + "@" + mirror.Address}
		s.Template.Runtime.Registries = map[string]v1alpha3.Registry{
			harbor.Address: {CARef: &v1alpha3.KeyRef{Name: authorities.Name, Key: "harbor"}, CredentialsRef: &v1alpha3.SecretRef{Name: login.Name}},
			mirror.Address: {CARef: &v1alpha3.KeyRef{Name: authorities.Name, Key: "mirror"}},
		}
	})
	m := k.machines[0]
	h := k.hosts[m.Name]
	awaitVerified(t, m)
	pull := func(registry string) *corev1.Pod {
		return keepPodOn(t, m, func(s *corev1.PodSpec) {
			s.Containers[0].Image, s.Containers[0].ImagePullPolicy = registry+"/busybox:1", corev1.PullAlways
		})
	}
	pod := pull(harbor.Address)
	pull("mirrored.example")
	kubelet, _ := services(t, h)

	harbor.SetPassword(second)
	edit(t, login, func() { login.Data[corev1.DockerConfigJsonKey] = []byte(dockerConfig(second)) })
	k.onEach("grep -q " + second + " /etc/machina/containerd-logins.toml")
	pull(harbor.Address)
	stillRuns(t, pod)
	kubeletNow, _ := services(t, h)
	equal(t, "kubelet's run", kubeletNow, kubelet)

	equal(t, "files with a password that others can read",
		on(t, h, `runuser -u nobody -- grep -rlsF -e "$1" -e "$2" /etc /var/lib/machina /run/machina /opt/machina || true`, second, inURL), "")
	events, err := events(t.Context(), m.Name)
	expect.NoError(t, err)
	told := on(t, h, "journalctl -q") + run(t, "machina", "logs", m.Name) + run(t, "kubectl", "get", "mach", m.Name, "-o", "yaml") + events + controllerLog(t, m.Name)
	expect.Lacks(t, told, "pass'word", second, inURL)
}
