# Policies to try on trace.csv, together with queues.yaml.
apiVersion: policy.usher/v1
kind: QueuePolicy
metadata: {name: two-each}
spec:
  target: {kind: ClusterQueue, name: vision}
  perUser: {running: 2}
---
apiVersion: policy.usher/v1
kind: Budget
metadata: {name: speech}
spec:
  target: {kind: ClusterQueue, name: speech}
  hours: {nvidia.com/gpu: 10}
  period: Week
