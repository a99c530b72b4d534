package cluster

import "gopkg.in/yaml.v3"

// caveats are what no probe can find out about a kind of cluster. docs/clusters.md has the longer story.
var caveats = map[string][]Finding{
	AKS: {
		{"CloudController", Works, "nodes register with kubernetes.azure.com/managed=false, so Azure's cloud controller does not delete them"},
		{"PodNetwork", Warning, "AKS runs its kube-proxy only on nodes labelled kubernetes.azure.com/cluster; " +
			"copy that label from a system node into kubernetes.nodeLabels, or run a kube-proxy of your own"},
	},
	EKS: {{"Support", Warning, "EKS is reported to take no bootstrap tokens; its way in for outside hosts is EKS Hybrid Nodes"}},
	GKE: {{"Support", Warning, "GKE is not known to take outside nodes, and its own controllers may refuse their certificates or delete them"}},
	K0s: {{"KubeletRoot", Warning, "k0s's own workers keep kubelet's files in /var/lib/k0s/kubelet, and machina's in /var/lib/kubelet; " +
		"give CSI drivers the right path for each"}},
	K3s: {
		{"LogsAndExec", Warning, "k3s reaches kubelets through a tunnel that only its own agent has; " +
			"start the servers with --egress-selector-mode=disabled, or kubectl logs and exec will fail"},
		{"PodNetwork", Warning, "k3s runs flannel and kube-proxy inside its own agent; run a pod network and kube-proxy as DaemonSets for machina's nodes"},
	},
	RKE2: {
		{"Support", Warning, "RKE2's makers do not support nodes that run no RKE2 agent; machina's nodes need a kube-proxy of their own"},
		{"LogsAndExec", Warning, "RKE2 may reach kubelets through a tunnel that only its own agent has; " +
			"if kubectl logs and exec fail, set egress-selector-mode: disabled on the servers"},
	},
}

func (r *Report) addCaveats(info ClusterInfo, seen observed) {
	r.Findings = append(r.Findings, caveats[info.ProviderName()]...)
	if domain := kubeadmDomain(seen.kubeadmConfig); domain != "" && domain != info.Domain {
		r.add("Domain", Warning, "kubeadm gave the cluster the domain %s, and pods would search %s; set cluster.domain to %[1]s", domain, info.Domain)
	}
}

func kubeadmDomain(clusterConfiguration string) string {
	var parsed struct {
		Networking struct {
			DNSDomain string `yaml:"dnsDomain"`
		} `yaml:"networking"`
	}
	if yaml.Unmarshal([]byte(clusterConfiguration), &parsed) != nil {
		return ""
	}
	return parsed.Networking.DNSDomain
}
