package e2e

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
)

func TestAClusterAsKubesprayAndACloudControllerLeaveIt(t *testing.T) {
	earlierHost, earlier := join(t)
	kubelet, _ := services(t, earlierHost)
	stopController(t)
	kubelets := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kubelet-config"}}
	var original string
	edit(t, kubelets, func() {
		original, kubelets.Data["kubelet"] = kubelets.Data["kubelet"], "{clusterDomain: corp.internal, clusterDNS: [169.254.25.10]}"
	})
	t.Cleanup(func() {
		kubelets.Data["kubelet"] = original
		expect.NoError(t, r.Client.Update(context.Background(), kubelets))
	})
	create(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-proxy"}, Data: map[string]string{
		"kubeconfig.conf": "{apiVersion: v1, kind: Config, clusters: [{name: default, cluster: {server: 'https://localhost:6443'}}]}",
	}})
	var err error
	controller, err = r.StartController(t.Context(), sharedConfig)
	expect.NoError(t, err)

	h := newHost(t)
	before := snapshot(t, h)
	m := machineFor(h)
	m.Spec.Kubernetes.ProviderID = "hcloud://{name}"
	create(t, m)
	awaitVerified(t, m)
	equal(t, "providerID", nodeOf(t, m).Spec.ProviderID, "hcloud://"+m.Name)
	resolver, err := r.RunPod(t.Context(), m.Name, "cat /etc/resolv.conf")
	expect.NoError(t, err)
	expect.Contains(t, resolver, "svc.corp.internal", "nameserver 169.254.25.10")
	const askLoopback = "curl -fsS --insecure https://localhost:6443/readyz"
	equal(t, "the API server on loopback", on(t, h, askLoopback), "ok")
	on(t, h, "systemctl stop machina-api.socket")
	run(t, "machina", "retry", m.Name)
	awaitEvent(t, m.Name, "Repaired: .*machina-api.socket")
	equal(t, "the API server on loopback", on(t, h, askLoopback), "ok")

	awaitWarning(t, earlier, "the cluster's is corp.internal", "169.254.25.10")
	equal(t, "phase", earlier.Status.Phase, v1alpha3.PhaseReady)
	now, _ := services(t, earlierHost)
	equal(t, "the earlier node's kubelet", now, kubelet)

	remove(t, m)
	sameFiles(t, before, snapshot(t, h))
	equal(t, "listeners", on(t, h, "ss -Hltn sport = :6443"), "")
}
