apiVersion: apps/v1
kind: Deployment
metadata:
  name: machina
  namespace: unbounded-kube
  labels:
    app.kubernetes.io/name: machina
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: machina
  template:
    metadata:
      labels:
        app.kubernetes.io/name: machina
      annotations:
        # On AKS this puts an address that hosts can reach in KUBERNETES_SERVICE_HOST.
        kubernetes.azure.com/set-kube-service-host-fqdn: "true"
    spec:
      serviceAccountName: machina
      nodeSelector:
        kubernetes.io/os: linux
      # A cluster may have no workers until machina has joined them.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: machina
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          # No image is published, and this name can never resolve. See docs/install.md.
          image: registry.invalid/machina
          args: [controller, --config, /etc/machina/config.yaml]
          env:
            # With this the controller always elects a leader, and spares its own pod when it upgrades or reboots its node.
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: XDG_CACHE_HOME
              value: /var/cache
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache}
            - {name: config, mountPath: /etc/machina, readOnly: true}
      volumes:
        - name: cache
          emptyDir: {}
        - name: config
          configMap: {name: machina-config}
