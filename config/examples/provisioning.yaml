# A queue that uses its own GPU nodes first, and then asks cluster autoscaler for spot nodes or, if
# that fails, for on-demand ones.  The autoscaler needs --enable-provisioning-requests, and a node
# group with each flavor's label.
apiVersion: v1
kind: Namespace
metadata:
  name: cloud-training
  labels:
    kueue.openshift.io/managed: "true"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata:
  name: all-at-once
  annotations:
    usher/provisioning-timeout: 30m
spec:
  # On GKE, queued-provisioning.gke.io.
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  managedResources: [nvidia.com/gpu]
  retryStrategy:
    backoffLimitCount: 5
    backoffBaseSeconds: 30
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: new-nodes
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters:
    apiGroup: kueue.x-k8s.io
    kind: ProvisioningRequestConfig
    name: all-at-once
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: cloud-reserved
spec:
  nodeLabels: {example.com/capacity: reserved}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: cloud-spot
spec:
  nodeLabels: {example.com/capacity: spot}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: cloud-on-demand
spec:
  nodeLabels: {example.com/capacity: on-demand}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: cloud
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: cloud-training
  resourceGroups:
  - coveredResources: [cpu, nvidia.com/gpu]
    flavors:
    - name: cloud-reserved
      resources:
      - {name: cpu, nominalQuota: 64}
      - {name: nvidia.com/gpu, nominalQuota: 8}
    - name: cloud-spot
      resources:
      - {name: cpu, nominalQuota: 512}
      - {name: nvidia.com/gpu, nominalQuota: 64}
    - name: cloud-on-demand
      resources:
      - {name: cpu, nominalQuota: 256}
      - {name: nvidia.com/gpu, nominalQuota: 32}
  admissionChecksStrategy:
    admissionChecks:
    - name: new-nodes
      onFlavors: [cloud-spot, cloud-on-demand]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: gpus
  namespace: cloud-training
spec:
  clusterQueue: cloud
---
# This is more than the reserved nodes have, so it starts once two new nodes are provisioned.
apiVersion: batch/v1
kind: Job
metadata:
  name: two-nodes
  namespace: cloud-training
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [sleep, "60"]
        resources:
          requests: {cpu: "1"}
          limits: {nvidia.com/gpu: "8"}
