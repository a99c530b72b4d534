apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  annotations:
    unbounded-kube.io/host-keys: '{"host":"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB1zN2eSADwM7seuN98F74pXh9g+D+P5TyMCvPz5GbJV"}'
  creationTimestamp: "2026-12-31T05:36:45Z"
  finalizers:
  - unbounded-kube.io/reset
  generation: 1
  labels:
    class: busy
    topology.kubernetes.io/zone: zone-0
  name: host-16
spec:
  ssh:
    host: 10.100.0.26
    privateKeyRef:
      name: lab
status:
  applied:
    hooks: {}
    joinedWith:
      ca: 1d6a51ff086c279f
      clientCA: 1d6a51ff086c279f
      endpoint: https://10.100.0.1:6443
    nodeLabels:
      class: busy
      topology.kubernetes.io/zone: zone-0
      unbounded-kube.io/machine: host-16
      unbounded-kube.io/pool: busy
    release:
      kubernetes: v1.33.4
      runtime:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
      sandboxImage: registry.lab/busybox:1
    settings: 332ca93f905a5d64
    staged: d602447f3af1cad9
    time: "2026-12-31T05:36:53Z"
  conditions:
  - lastTransitionTime: "2026-12-31T05:36:45Z"
    message: ""
    observedGeneration: 1
    reason: LoggedIn
    status: "True"
    type: SSHReachable
  - lastTransitionTime: "2026-12-31T05:36:53Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T05:36:53Z"
    message: ""
    observedGeneration: 1
    reason: Joined
    status: "True"
    type: Provisioned
  - lastTransitionTime: "2026-12-31T05:36:53Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T05:36:55Z"
    message: ""
    observedGeneration: 1
    reason: PodStarted
    status: "True"
    type: Verified
  - lastTransitionTime: "2026-12-31T05:37:21Z"
    message: 'waiting for other nodes: maxUnavailable is 1, and host-17 is being changed'
    observedGeneration: 1
    reason: WaitingForBudget
    status: "False"
    type: UpToDate
  goalSource: MachinePool
  history:
  - message: joined, with kubelet v1.33.4
    seconds: 6
    time: "2026-12-31T05:36:53Z"
  host:
    addresses:
    - 10.100.0.26
    architecture: amd64
    cpus: 2
    disks: 1x274GB
    hostname: host-16
    kernel: 7.3.0-fc-v793
    memory: 24102Mi
    os: Debian GNU/Linux 12 (bookworm)
  kubernetesVersion: v1.33.4
  membership:
    since: "2026-12-31T05:36:47Z"
  message: 'waiting for other nodes: maxUnavailable is 1, and host-17 is being changed'
  nodeRef:
    name: host-16
  observedGeneration: 1
  observedSettingsVersion: cd75cc7d055c79e6
  phase: Ready
  pool: busy
  settingsVersion: 24022a8c4ff3a82f
  ssh:
    fingerprint: SHA256:+EQm1JdwZ34XToUjcGvclhr/dAzWI//OCRm1jsbTbEk
    inputs: 18782cf7de33
    pinned:
      host: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB1zN2eSADwM7seuN98F74pXh9g+D+P5TyMCvPz5GbJV
  verification:
    inputs: 8b46b77d4dbb
    reason: PodStarted
    result: Passed
    since: "2026-12-31T05:36:55Z"
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  annotations:
    unbounded-kube.io/host-keys: '{"host":"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINVF/qHFQz6FAp6LDRM3qr9am8J6j929Tcaa3c7IeeEZ"}'
  creationTimestamp: "2026-12-31T05:36:46Z"
  finalizers:
  - unbounded-kube.io/reset
  generation: 1
  labels:
    class: busy
    topology.kubernetes.io/zone: zone-1
  name: host-17
spec:
  ssh:
    host: 10.100.0.27
    privateKeyRef:
      name: lab
status:
  applied:
    hooks: {}
    joinedWith:
      ca: 1d6a51ff086c279f
      clientCA: 1d6a51ff086c279f
      endpoint: https://10.100.0.1:6443
    nodeLabels:
      class: busy
      topology.kubernetes.io/zone: zone-1
      unbounded-kube.io/machine: host-17
      unbounded-kube.io/pool: busy
    release:
      kubernetes: v1.34.3
      runtime:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
      sandboxImage: registry.lab/busybox:1
    settings: 9bfdedbbbcb9e0e9
    time: "2026-12-31T05:36:53Z"
  attempts: 1
  conditions:
  - lastTransitionTime: "2026-12-31T05:36:46Z"
    message: ""
    observedGeneration: 1
    reason: LoggedIn
    status: "True"
    type: SSHReachable
  - lastTransitionTime: "2026-12-31T05:36:54Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T05:36:53Z"
    message: ""
    observedGeneration: 1
    reason: Joined
    status: "True"
    type: Provisioned
  - lastTransitionTime: "2026-12-31T05:37:25Z"
    message: 'the node stays cordoned until its BeforeUncordon hooks pass, or are
      removed: step hook in failed with exit code 1, and printed nothing'
    observedGeneration: 1
    reason: StepFailed
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T05:37:30Z"
    message: ""
    observedGeneration: 1
    reason: PodStarted
    status: "True"
    type: Verified
  - lastTransitionTime: "2026-12-31T05:37:21Z"
    message: 'the node stays cordoned until its BeforeUncordon hooks pass, or are
      removed: step hook in failed with exit code 1, and printed nothing'
    observedGeneration: 1
    reason: StepFailed
    status: "False"
    type: UpToDate
  disruption:
    began: "2026-12-31T05:37:25Z"
    kind: Upgrade
    kubeletStarted: "2026-12-31T05:37:28Z"
    nodeWas: Ready
    settings: 9bfdedbbbcb9e0e9
    since: "2026-12-31T05:37:31Z"
    stage: Uncordoning
    summary: kubelet v1.33.4 → v1.34.3
  failure:
    inputs: 6144f52af1b9
    message: step hook in failed with exit code 1, and printed nothing
    reason: StepFailed
  goalSource: MachinePool
  history:
  - message: joined, with kubelet v1.33.4
    seconds: 6
    time: "2026-12-31T05:36:53Z"
  - message: kubelet v1.33.4 → v1.34.3
    seconds: 6
    time: "2026-12-31T05:37:31Z"
  host:
    addresses:
    - 10.100.0.27
    architecture: amd64
    cpus: 2
    disks: 1x274GB
    hostname: host-17
    kernel: 7.3.0-fc-v793
    memory: 24102Mi
    os: Debian GNU/Linux 12 (bookworm)
  kubernetesVersion: v1.34.3
  membership:
    since: "2026-12-31T05:36:47Z"
  message: 'the node stays cordoned until its BeforeUncordon hooks pass, or are removed:
    step hook in failed with exit code 1, and printed nothing'
  nextAttemptTime: "2026-12-31T05:38:32.437993Z"
  nodeRef:
    name: host-17
  observedGeneration: 1
  observedSettingsVersion: 3f84e489664dd5dc
  phase: Updating
  pool: busy
  settingsVersion: 3f84e489664dd5dc
  ssh:
    fingerprint: SHA256:QoXbq+JvSMtM+ucjbzNXNYEo4imoXdYIo/8/rtDIMgQ
    inputs: 5a238edd9f02
    pinned:
      host: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINVF/qHFQz6FAp6LDRM3qr9am8J6j929Tcaa3c7IeeEZ
  verification:
    inputs: 8b46b77d4dbb
    reason: PodStarted
    result: Passed
    since: "2026-12-31T05:37:30Z"
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  annotations:
    unbounded-kube.io/host-keys: '{"host":"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILvjeZTfWD5B7o4Hd0iuF+MdbGjyNb/hqd4IUojKPBzT"}'
  creationTimestamp: "2026-12-31T05:36:55Z"
  finalizers:
  - unbounded-kube.io/reset
  generation: 1
  name: host-18
spec:
  kubernetes:
    kubeletConfig:
      evictionHard:
        imagefs.available: 100Mi
        memory.available: 50Mi
        nodefs.available: 100Mi
      imageGCHighThresholdPercent: 100
      nodeLeaseDurationSeconds: 12
    runtime:
      registryMirrors:
        registry.lab:
        - http://10.100.0.1:5000
      sandboxImage: registry.lab/busybox:1
      versions:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
    version: v1.33.4
  ssh:
    host: 10.100.0.28
    privateKeyRef:
      name: lab
status:
  applied:
    hooks: {}
    joinedWith:
      ca: 1d6a51ff086c279f
      clientCA: 1d6a51ff086c279f
      endpoint: https://10.100.0.1:6443
    nodeLabels:
      unbounded-kube.io/machine: host-18
    release:
      kubernetes: v1.33.4
      runtime:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
      sandboxImage: registry.lab/busybox:1
    settings: 332ca93f905a5d64
    time: "2026-12-31T05:37:00Z"
  conditions:
  - lastTransitionTime: "2026-12-31T05:36:56Z"
    message: ""
    observedGeneration: 1
    reason: LoggedIn
    status: "True"
    type: SSHReachable
  - lastTransitionTime: "2026-12-31T05:37:00Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T05:37:00Z"
    message: ""
    observedGeneration: 1
    reason: Joined
    status: "True"
    type: Provisioned
  - lastTransitionTime: "2026-12-31T05:37:22Z"
    message: step script
    observedGeneration: 1
    reason: Updating
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T05:37:02Z"
    message: ""
    observedGeneration: 1
    reason: PodStarted
    status: "True"
    type: Verified
  - lastTransitionTime: "2026-12-31T05:37:22Z"
    message: step script
    observedGeneration: 1
    reason: Updating
    status: "False"
    type: UpToDate
  disruption:
    began: "2026-12-31T05:37:22Z"
    kind: Operation
    nodeWas: Ready
    run: 32e3896663e02792
    since: "2026-12-31T05:37:22Z"
    stage: Applying
    summary: operation drains
  goalSource: Machine
  history:
  - message: joined, with kubelet v1.33.4
    seconds: 4
    time: "2026-12-31T05:37:00Z"
  host:
    addresses:
    - 10.100.0.28
    architecture: amd64
    cpus: 2
    disks: 1x274GB
    hostname: host-18
    kernel: 7.3.0-fc-v793
    memory: 24102Mi
    os: Debian GNU/Linux 12 (bookworm)
  kubernetesVersion: v1.33.4
  message: step script
  nodeRef:
    name: host-18
  observedGeneration: 1
  observedSettingsVersion: d5c4a36b246fde00
  phase: Updating
  runs:
  - drain: true
    id: 32e3896663e02792
    operation: drains
    reboot: Never
    since: "2026-12-31T05:37:22Z"
    state: Running
    timeoutSeconds: 1800
  settingsVersion: d5c4a36b246fde00
  ssh:
    fingerprint: SHA256:5uVkcYjogTR2AsITbxkGhh/MDTF4AA68QrUeKqD6UOA
    inputs: f719413a9f30
    pinned:
      host: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILvjeZTfWD5B7o4Hd0iuF+MdbGjyNb/hqd4IUojKPBzT
  step: script
  verification:
    inputs: 8b46b77d4dbb
    reason: PodStarted
    result: Passed
    since: "2026-12-31T05:37:02Z"
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  annotations:
    unbounded-kube.io/host-keys: '{"host":"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEMY37hYPHSIgpNzhApRhlwGtYuC543NDaCTs8I7n6jJ"}'
  creationTimestamp: "2026-12-31T05:37:03Z"
  finalizers:
  - unbounded-kube.io/reset
  generation: 1
  name: host-19
spec:
  kubernetes:
    kubeletConfig:
      evictionHard:
        imagefs.available: 100Mi
        memory.available: 50Mi
        nodefs.available: 100Mi
      imageGCHighThresholdPercent: 100
      nodeLeaseDurationSeconds: 12
    runtime:
      registryMirrors:
        registry.lab:
        - http://10.100.0.1:5000
      sandboxImage: registry.lab/busybox:1
      versions:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
    version: v1.33.4
  ssh:
    host: 10.100.0.29
    privateKeyRef:
      name: lab
status:
  applied:
    hooks: {}
    joinedWith:
      ca: 1d6a51ff086c279f
      clientCA: 1d6a51ff086c279f
      endpoint: https://10.100.0.1:6443
    nodeLabels:
      unbounded-kube.io/machine: host-19
    release:
      kubernetes: v1.33.4
      runtime:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
      sandboxImage: registry.lab/busybox:1
    settings: 332ca93f905a5d64
    time: "2026-12-31T05:37:08Z"
  conditions:
  - lastTransitionTime: "2026-12-31T05:37:03Z"
    message: ""
    observedGeneration: 1
    reason: LoggedIn
    status: "True"
    type: SSHReachable
  - lastTransitionTime: "2026-12-31T05:37:08Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T05:37:08Z"
    message: ""
    observedGeneration: 1
    reason: Joined
    status: "True"
    type: Provisioned
  - lastTransitionTime: "2026-12-31T05:37:08Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T05:37:10Z"
    message: ""
    observedGeneration: 1
    reason: PodStarted
    status: "True"
    type: Verified
  - lastTransitionTime: "2026-12-31T05:37:08Z"
    message: ""
    observedGeneration: 1
    reason: AsDeclared
    status: "True"
    type: UpToDate
  goalSource: Machine
  history:
  - message: joined, with kubelet v1.33.4
    seconds: 4
    time: "2026-12-31T05:37:08Z"
  host:
    addresses:
    - 10.100.0.29
    architecture: amd64
    cpus: 2
    disks: 1x274GB
    hostname: host-19
    kernel: 7.3.0-fc-v793
    memory: 24102Mi
    os: Debian GNU/Linux 12 (bookworm)
  kubernetesVersion: v1.33.4
  message: step script
  nodeRef:
    name: host-19
  observedGeneration: 1
  observedSettingsVersion: 8175d2caea5ddc28
  phase: Ready
  runs:
  - id: 6deb1dfd015f5278
    operation: watches
    reboot: Never
    since: "2026-12-31T05:37:21Z"
    state: Running
    timeoutSeconds: 1800
  settingsVersion: 8175d2caea5ddc28
  ssh:
    fingerprint: SHA256:e3u+EO/P4Twi85lPj8Xtsc8BQJTIsXHVbHHcAglxF1U
    inputs: b48772d87d4a
    pinned:
      host: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEMY37hYPHSIgpNzhApRhlwGtYuC543NDaCTs8I7n6jJ
  step: script
  verification:
    inputs: 8b46b77d4dbb
    reason: PodStarted
    result: Passed
    since: "2026-12-31T05:37:10Z"
---
apiVersion: unbounded-kube.io/v1alpha3
kind: Machine
metadata:
  annotations:
    unbounded-kube.io/host-keys: '{"host":"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAU36Chxr+KKq8aU2HQR69RXzbHQdqZRft5mBiP5FA15"}'
  creationTimestamp: "2026-12-31T05:37:11Z"
  finalizers:
  - unbounded-kube.io/reset
  generation: 2
  name: host-20
spec:
  kubernetes:
    kubeletConfig:
      evictionHard:
        imagefs.available: 100Mi
        memory.available: 50Mi
        nodefs.available: 100Mi
      imageGCHighThresholdPercent: 100
      nodeLeaseDurationSeconds: 12
    runtime:
      registryMirrors:
        registry.lab:
        - http://10.100.0.1:5000
      sandboxImage: registry.lab/busybox:1
      versions:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
    version: v1.33.4
  outOfService: {}
  ssh:
    host: 10.100.0.30
    privateKeyRef:
      name: lab
status:
  applied:
    hooks: {}
    joinedWith:
      ca: 1d6a51ff086c279f
      clientCA: 1d6a51ff086c279f
      endpoint: https://10.100.0.1:6443
    nodeLabels:
      unbounded-kube.io/machine: host-20
    release:
      kubernetes: v1.33.4
      runtime:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
      sandboxImage: registry.lab/busybox:1
    settings: 332ca93f905a5d64
    time: "2026-12-31T05:37:16Z"
  conditions:
  - lastTransitionTime: "2026-12-31T05:37:12Z"
    message: ""
    observedGeneration: 2
    reason: LoggedIn
    status: "True"
    type: SSHReachable
  - lastTransitionTime: "2026-12-31T05:37:16Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T05:37:16Z"
    message: ""
    observedGeneration: 2
    reason: Joined
    status: "True"
    type: Provisioned
  - lastTransitionTime: "2026-12-31T05:37:20Z"
    message: out of service
    observedGeneration: 2
    reason: OutOfService
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T05:37:18Z"
    message: ""
    observedGeneration: 2
    reason: PodStarted
    status: "True"
    type: Verified
  - lastTransitionTime: "2026-12-31T05:37:20Z"
    message: out of service
    observedGeneration: 2
    reason: OutOfService
    status: "False"
    type: UpToDate
  goalSource: Machine
  history:
  - message: joined, with kubelet v1.33.4
    seconds: 4
    time: "2026-12-31T05:37:16Z"
  - message: out of service
    time: "2026-12-31T05:37:20Z"
  host:
    addresses:
    - 10.100.0.30
    architecture: amd64
    cpus: 2
    disks: 1x274GB
    hostname: host-20
    kernel: 7.3.0-fc-v793
    memory: 24102Mi
    os: Debian GNU/Linux 12 (bookworm)
  kubernetesVersion: v1.33.4
  message: out of service
  nodeRef:
    name: host-20
  observedGeneration: 2
  observedSettingsVersion: fd28553a9b941a75
  outOfServiceSince: "2026-12-31T05:37:20Z"
  phase: OutOfService
  settingsVersion: fd28553a9b941a75
  ssh:
    fingerprint: SHA256:5QPHSkR3nfCXbNUjBiinrCbZhbTl8i6NlMooAszViDM
    inputs: 7f594bb30038
    pinned:
      host: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAU36Chxr+KKq8aU2HQR69RXzbHQdqZRft5mBiP5FA15
  verification:
    inputs: 8b46b77d4dbb
    reason: PodStarted
    result: Passed
    since: "2026-12-31T05:37:18Z"
---
apiVersion: unbounded-kube.io/v1alpha3
kind: MachinePool
metadata:
  creationTimestamp: "2026-12-31T05:36:46Z"
  finalizers:
  - unbounded-kube.io/reset
  generation: 3
  name: busy
spec:
  copyLabels:
  - topology.kubernetes.io/zone
  - class
  replicas: 2
  selector:
    matchLabels:
      class: busy
  spreadBy: topology.kubernetes.io/zone
  template:
    hooks:
    - configMapRef:
        key: run
        name: hook-whrjb
      name: in
      when: BeforeUncordon
    kubeletConfig:
      evictionHard:
        imagefs.available: 100Mi
        memory.available: 50Mi
        nodefs.available: 100Mi
      imageGCHighThresholdPercent: 100
      nodeLeaseDurationSeconds: 12
    runtime:
      registryMirrors:
        registry.lab:
        - http://10.100.0.1:5000
      sandboxImage: registry.lab/busybox:1
      versions:
        cniPlugins: 1.9.1
        containerd: 2.3.7
        runc: 1.5.3
    version: v1.34.3
status:
  conditions:
  - lastTransitionTime: "2026-12-31T05:36:47Z"
    message: ""
    observedGeneration: 3
    reason: AsDeclared
    status: "True"
    type: Filled
  - lastTransitionTime: "2026-12-31T05:36:47Z"
    message: ""
    observedGeneration: 3
    reason: AsDeclared
    status: "True"
    type: Healthy
  - lastTransitionTime: "2026-12-31T05:37:26Z"
    message: '0 of 2 members are up to date; host-17: the node stays cordoned until
      its BeforeUncordon hooks pass, or are removed: step hook in failed with exit
      code 1, and printed nothing'
    observedGeneration: 3
    reason: RollingOut
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T05:37:21Z"
    message: '0 of 2 members are up to date; host-17: the node stays cordoned until
      its BeforeUncordon hooks pass, or are removed: step hook in failed with exit
      code 1, and printed nothing'
    observedGeneration: 3
    reason: RollingOut
    status: "False"
    type: UpToDate
  message: '0 of 2 members are up to date; host-17: the node stays cordoned until
    its BeforeUncordon hooks pass, or are removed: step hook in failed with exit code
    1, and printed nothing'
  observedGeneration: 3
  providerIDList:
  - machina://host-16
  - machina://host-17
  readyReplicas: 1
  replicas: 2
  selector: class=busy
  spares: 0
  upToDateReplicas: 0
---
apiVersion: unbounded-kube.io/v1alpha3
kind: MachineOperation
metadata:
  annotations:
    unbounded-kube.io/started: drains/32e3896663e02792
  creationTimestamp: "2026-12-31T05:37:20Z"
  generateName: run-
  generation: 1
  name: drains
spec:
  drain: true
  machines:
  - host-18
  reboot: Never
  script:
    text: echo script >>/var/log/ran; for _ in $(seq 3000); do [ -e /run/hold ] &&
      sleep 0.1; done; echo through
    timeout: 30m0s
status:
  failed: 0
  id: 32e3896663e02792
  message: 'running on host-18: step script'
  scriptDigest: 64c307f1fb0088c2
  startTime: "2026-12-31T05:37:20Z"
  succeeded: 0
  total: 1
---
apiVersion: unbounded-kube.io/v1alpha3
kind: MachineOperation
metadata:
  annotations:
    unbounded-kube.io/started: watches/6deb1dfd015f5278
  creationTimestamp: "2026-12-31T05:37:20Z"
  generateName: run-
  generation: 1
  name: watches
spec:
  drain: false
  machines:
  - host-19
  reboot: Never
  script:
    text: echo script >>/var/log/ran; for _ in $(seq 3000); do [ -e /run/hold ] &&
      sleep 0.1; done; echo through
    timeout: 30m0s
status:
  failed: 0
  id: 6deb1dfd015f5278
  message: 'running on host-19: step script'
  scriptDigest: 64c307f1fb0088c2
  startTime: "2026-12-31T05:37:20Z"
  succeeded: 0
  total: 1
