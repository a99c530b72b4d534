# What a Prometheus in the cluster needs in its config file.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: machina-metrics
    kubernetes_sd_configs:
      - role: endpoints
        namespaces: {names: [unbounded-kube]}
    relabel_configs:
      - source_labels: [__meta_kubernetes_service_name, __meta_kubernetes_endpoint_port_name]
        regex: machina-metrics;metrics
        action: keep
