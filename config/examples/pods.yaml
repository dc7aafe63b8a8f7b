# A plain Pod, and a group of three that start together.  See docs/pods.md.
apiVersion: v1
kind: Namespace
metadata:
  name: experiments
  labels:
    kueue.openshift.io/managed: "true"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: default-flavor
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: experiments
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: experiments
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: default-flavor
      resources:
      - {name: cpu, nominalQuota: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: experiments
spec:
  clusterQueue: experiments
---
apiVersion: v1
kind: Pod
metadata:
  name: probe
  namespace: experiments
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox
    command: [sleep, "30"]
    resources:
      requests: {cpu: 500m}
---
# The group needs the whole quota, so it waits for the probe.
apiVersion: v1
kind: Pod
metadata:
  name: driver
  namespace: experiments
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/pod-group-name: sweep
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox
    command: [sleep, "30"]
    resources:
      requests: {cpu: 200m}
---
apiVersion: v1
kind: Pod
metadata:
  name: worker-0
  namespace: experiments
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/pod-group-name: sweep
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox
    command: [sleep, "30"]
    resources:
      requests: {cpu: 400m}
---
apiVersion: v1
kind: Pod
metadata:
  name: worker-1
  namespace: experiments
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/pod-group-name: sweep
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox
    command: [sleep, "30"]
    resources:
      requests: {cpu: 400m}
