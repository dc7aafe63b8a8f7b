# Four teams share 10,000 cores, each through a ClusterQueue of its own. Run Usher with
# `usageHistory: {}` in its configuration: see docs/fair-usage.md.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: standard
---
# The quota is the Cohort's. History never takes a queue's own nominalQuota away.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: teams
spec:
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: standard
      resources:
      - {name: cpu, nominalQuota: 10000}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team-a
spec:
  cohortName: teams
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: team-a}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: standard
      resources:
      - {name: cpu, nominalQuota: 0}
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: team-a}
spec: {clusterQueue: team-a}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team-b
spec:
  cohortName: teams
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: team-b}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: standard
      resources:
      - {name: cpu, nominalQuota: 0}
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: team-b}
spec: {clusterQueue: team-b}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team-c
spec:
  cohortName: teams
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: team-c}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: standard
      resources:
      - {name: cpu, nominalQuota: 0}
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-c
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: team-c}
spec: {clusterQueue: team-c}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team-d
spec:
  cohortName: teams
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: team-d}
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: standard
      resources:
      - {name: cpu, nominalQuota: 0}
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-d
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: team-d}
spec: {clusterQueue: team-d}
