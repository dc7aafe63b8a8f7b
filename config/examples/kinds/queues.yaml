# A queue for the jobs in this directory, each of which needs its own project's operator. Apply
# this file first. docs/kinds.md says how each kind is charged.
apiVersion: v1
kind: Namespace
metadata:
  name: frameworks
  labels:
    kueue.openshift.io/managed: "true"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: linux
spec:
  nodeLabels:
    kubernetes.io/os: linux
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: frameworks
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: frameworks
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: linux
      resources:
      - {name: cpu, nominalQuota: 64}
      - {name: memory, nominalQuota: 256Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: frameworks
spec:
  clusterQueue: frameworks
