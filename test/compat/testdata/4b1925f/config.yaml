apiServerEndpoint: https://api.example.com:6443
metricsAddr: ":9080"
probeAddr: ":9081"
enableLeaderElection: true
maxConcurrentReconciles: 4
maxConcurrentProvisions: 40
maxUnavailable: 25%
provisioningTimeout: 10m
tcpProbeTimeout: 5s
sshConnectTimeout: 20s
joinTimeout: 7m
drainTimeout: 30m
requeue: {pending: 10s, joining: 20s, ready: 15m, failed: 2m}
cluster: {caFile: /etc/machina/ca.crt, dns: 10.96.0.10, domain: corp.internal}
artifacts:
  mirror: https://files.example.com/machina
  cacheDir: /var/cache/machina
  cacheSize: 2147483648
  delivery: Peer
  peerPort: 10271
  containerd: 2.1.4
  runc: 1.3.0
  cniPlugins: 1.7.1
aks:
  clusterID: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/group/providers/Microsoft.ContainerService/managedClusters/cluster
  agentPool: racks
  require: true
  followRemote: true
  cloud: AzureUSGovernment
