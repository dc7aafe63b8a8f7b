# A training run of two groups of eight pods: each group in one rack, and both in one block. It
# needs the JobSet operator, and GPU nodes that carry the three example.com labels below.
apiVersion: v1
kind: Namespace
metadata:
  name: pretraining
  labels:
    kueue.openshift.io/managed: "true"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: racks
  namespace: pretraining
spec:
  clusterQueue: racks
---
# Node labels, widest first. With the hostname last, failed nodes are replaced.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: network
spec:
  levels:
  - nodeLabel: example.com/block
  - nodeLabel: example.com/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: networked-gpus
spec:
  topologyName: network
  nodeLabels:
    example.com/pool: gpu
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: racks
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: pretraining
  resourceGroups:
  - coveredResources: [cpu, nvidia.com/gpu]
    flavors:
    - name: networked-gpus
      resources:
      - {name: cpu, nominalQuota: 256}
      - {name: nvidia.com/gpu, nominalQuota: 32}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pretrain
  namespace: pretraining
  labels:
    kueue.x-k8s.io/queue-name: racks
spec:
  failurePolicy:
    maxRestarts: 3
  replicatedJobs:
  - name: worker
    replicas: 2
    template:
      spec:
        parallelism: 8
        completions: 8
        template:
          metadata:
            # These belong on the pod template. A slice is a run of consecutive ranks, so a slice
            # of the Job's size keeps each Job together.
            annotations:
              kueue.x-k8s.io/podset-required-topology: example.com/block
              kueue.x-k8s.io/podset-slice-required-topology: example.com/rack
              kueue.x-k8s.io/podset-slice-size: "8"
          spec:
            restartPolicy: Never
            containers:
            - name: train
              image: busybox
              command: [sleep, "60"]
              resources:
                requests: {cpu: 4}
                limits: {nvidia.com/gpu: 2}
