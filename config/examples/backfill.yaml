# Large jobs cannot be starved, and short ones fill the gaps.  See docs/backfill.md.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: default-flavor
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: backfilled
  annotations:
    usher/backfill: "true"
    # A reservation has a date only if the running jobs have limits.
    usher/default-runtime: 4h
    usher/max-runtime: 168h
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: default-flavor
          resources:
            - name: cpu
              nominalQuota: 100
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: backfilled
  namespace: default
spec:
  clusterQueue: backfilled
