apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - budget.yaml
  - service.yaml
# The name ends in a hash of the content, so a change rolls the pods, and the old
# ones keep their config until the new ones are ready.
configMapGenerator:
  - name: machina-config
    namespace: unbounded-kube
    files: [config.yaml]
    options:
      immutable: true
      labels:
        app.kubernetes.io/name: machina
        app.kubernetes.io/component: config
