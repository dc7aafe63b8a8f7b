# A queue whose GPU nodes are chosen by where they are in the network, and a Job that uses it.
# Every node needs the labels of the flavor and of each level.
apiVersion: v1
kind: Namespace
metadata:
  name: large-training
  labels:
    kueue.openshift.io/managed: "true"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: datacenter
spec:
  levels:
  - nodeLabel: example.com/block
  - nodeLabel: example.com/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: racked-gpus
spec:
  topologyName: datacenter
  nodeLabels:
    example.com/pool: gpu
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: racked-gpus
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: large-training
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources: [cpu, memory, nvidia.com/gpu]
    flavors:
    - name: racked-gpus
      resources:
      - {name: cpu, nominalQuota: 4096}
      - {name: memory, nominalQuota: 32Ti}
      - {name: nvidia.com/gpu, nominalQuota: 256}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: gpus
  namespace: large-training
spec:
  clusterQueue: racked-gpus
---
# Eight pods in one block, with ranks 0 to 3 in one rack and 4 to 7 in one rack.
apiVersion: batch/v1
kind: Job
metadata:
  name: eight-nodes
  namespace: large-training
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  suspend: true
  parallelism: 8
  completions: 8
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/block
        kueue.x-k8s.io/podset-slice-required-topology: example.com/rack
        kueue.x-k8s.io/podset-slice-size: "4"
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [sleep, "60"]
        resources:
          requests: {cpu: "32", memory: 256Gi}
          limits: {nvidia.com/gpu: "8"}
