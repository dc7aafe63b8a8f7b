# A cluster of 64 GPUs that two teams share by policy.  docs/policies.md explains each rule.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: institute-gpus}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: genomics}
spec:
  cohortName: institute
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: institute-gpus
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 32}
            - {name: cpu, nominalQuota: 1000}
            - {name: memory, nominalQuota: 8Ti}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: climate}
spec:
  cohortName: institute
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: institute-gpus
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 32}
            - {name: cpu, nominalQuota: 1000}
            - {name: memory, nominalQuota: 8Ti}
---
apiVersion: v1
kind: Namespace
metadata: {name: institute}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: genomics, namespace: institute}
spec: {clusterQueue: genomics}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: climate, namespace: institute}
spec: {clusterQueue: climate}
---
# Nobody buries the others or jumps the queue, and every job starts some day.
apiVersion: policy.usher/v1
kind: QueuePolicy
metadata: {name: institute}
spec:
  target: {kind: Cohort, name: institute}
  perUser: {running: 20, pending: 500, resources: {nvidia.com/gpu: 32}}
  priority: {max: 100}
  exceptions:
    - users: ["system:serviceaccount:institute:ci"]
      perUser: {running: 200}
      priority: {max: 1000}
  aging: {add: 10, every: 1h, upTo: 500}
  fairBetweenUsers: true
---
# Past 5,000 GPU-hours in a month, genomics gets only what nobody else wants.
apiVersion: policy.usher/v1
kind: Budget
metadata: {name: genomics}
spec:
  target: {kind: ClusterQueue, name: genomics}
  hours: {nvidia.com/gpu: 5000}
  period: Month
  whenSpent: Demote
---
# climate gets 48 GPUs for two days.  Set start to your own date.
apiVersion: policy.usher/v1
kind: Reservation
metadata: {name: climate-report}
spec:
  target: {kind: Cohort, name: institute}
  start: "2099-01-05T09:00:00+01:00"
  duration: 2d
  resources: {nvidia.com/gpu: 48}
  for: [climate]
  reason: annual report
