# A department of 64 GPUs: three teams with guarantees, a cap on two of them, and a shared pool.
# docs/quota.md walks through it.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: department-gpus}
---
# The shared pool: 16 GPUs that no team owns.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: department
  annotations: {usher/min-runtime: 10m}
spec:
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: department-gpus
          resources: [{name: nvidia.com/gpu, nominalQuota: 16}]
---
# Its two teams own 32 GPUs, and together may use at most 12 more.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: research}
spec:
  parentName: department
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: department-gpus
          resources: [{name: nvidia.com/gpu, nominalQuota: 0, borrowingLimit: 12}]
---
# CPU and memory are set high enough that only GPUs ever run short.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: research
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: vision}}
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: department-gpus
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 16}
            - {name: cpu, nominalQuota: 1000}
            - {name: memory, nominalQuota: 8Ti}
---
apiVersion: v1
kind: Namespace
metadata: {name: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: default, namespace: vision}
spec: {clusterQueue: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohortName: research
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: speech}}
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: department-gpus
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 16}
            - {name: cpu, nominalQuota: 1000}
            - {name: memory, nominalQuota: 8Ti}
---
apiVersion: v1
kind: Namespace
metadata: {name: speech}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: default, namespace: speech}
spec: {clusterQueue: speech}
---
# Half of its GPUs are never lent, so that an urgent job need not wait for a victim to stop.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: product}
spec:
  cohortName: department
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: product}}
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: department-gpus
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 16, lendingLimit: 8}
            - {name: cpu, nominalQuota: 1000}
            - {name: memory, nominalQuota: 8Ti}
---
apiVersion: v1
kind: Namespace
metadata: {name: product}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: default, namespace: product}
spec: {clusterQueue: product}
