# A StatefulSet that starts whole, and a Deployment that gets what is left. See docs/serving.md.
apiVersion: v1
kind: Namespace
metadata:
  name: serving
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
  name: serving
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: serving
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
  namespace: serving
spec:
  clusterQueue: serving
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
  namespace: serving
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  serviceName: cache
  replicas: 2
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
      - name: main
        image: busybox
        command: [sleep, infinity]
        resources:
          requests: {cpu: 250m}
---
# There is quota for two of its three pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: serving
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: main
        image: busybox
        command: [sleep, infinity]
        resources:
          requests: {cpu: 250m}
