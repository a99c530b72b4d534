package e2e

import (
	"context"
	"testing"

	sdk "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"k8s.io/client-go/tools/clientcmd"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/aks"
	"unbounded-kube.io/machina/internal/config"
	machina "unbounded-kube.io/machina/internal/controller"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/fakeaks"
	"unbounded-kube.io/machina/test/lab"
)

// The SDK's fake servers live in this process, so the controller does too.
func TestARealHostFollowsAChangeMadeInAKS(t *testing.T) {
	stopController(t)
	// The host pulls. Pushed to on a busy machine, its link would look slow, and compressing takes minutes under the race detector.
	path, err := r.WriteConfig(pullConfig(), "{requeue: {ready: 1s}, aks: {clusterID: "+fakeaks.ClusterID+", require: true, followRemote: true}}")
	expect.NoError(t, err)
	cfg, err := config.LoadConfig(path)
	expect.NoError(t, err)
	azure := fakeaks.New(fakeaks.Public)
	client, err := azure.Client(cfg.AKS)
	expect.NoError(t, err)
	kubeconfig, err := r.Cluster.ServiceAccountKubeconfig(t.Context(), v1alpha3.Namespace, "machina")
	expect.NoError(t, err)
	rc, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	expect.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- machina.Run(ctx, rc, cfg, aks.Registrar(client, cfg)) }()
	t.Cleanup(func() {
		cancel()
		expect.NoError(t, <-ended)
	})

	_, m := join(t, func(m *machine) { m.Spec.Kubernetes.Version = oldVersion })
	azure.Set("aksflexnodes/"+m.Name, sdk.MachineKubernetesProfile{OrchestratorVersion: new(lab.KubernetesVersion), MaxPods: new(int32(30))})
	await(t, m, "following AKS", func(s v1alpha3.MachineStatus) bool { return s.GoalSource == v1alpha3.SourceAKS })
	awaitSettled(t, m)
	node := nodeOf(t, m)
	equal(t, "kubelet", node.Status.NodeInfo.KubeletVersion, newVersion)
	equal(t, "pod capacity", node.Status.Capacity.Pods().Value(), 30)
	equal(t, "the spec's version", m.Spec.Kubernetes.Version, oldVersion)
	remove(t, m)
	held, _ := azure.Machine("aksflexnodes/" + m.Name)
	equal(t, "the machine in AKS", held.ETag, nil)
}
