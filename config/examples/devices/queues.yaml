# A queue with quota for four devices. Their driver installs the DeviceClass gpu.example.com, and
# publishes them in ResourceSlices.
apiVersion: v1
kind: Namespace
metadata:
  name: devices
  labels:
    kueue.openshift.io/managed: "true"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: devices
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: devices
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: devices
  resourceGroups:
  - coveredResources: [cpu, example.com/gpu]
    flavors:
    - name: devices
      resources:
      - {name: cpu, nominalQuota: 16}
      - {name: example.com/gpu, nominalQuota: 4}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: devices
spec:
  clusterQueue: devices
