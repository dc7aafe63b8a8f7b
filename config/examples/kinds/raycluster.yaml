# A head and two workers of two hosts each. It holds its quota until it is deleted.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: notebook
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: head
          image: rayproject/ray:2.46.0
          resources:
            requests: {cpu: 1, memory: 2Gi}
  workerGroupSpecs:
  - groupName: workers
    replicas: 2
    numOfHosts: 2
    rayStartParams: {}
    template:
      spec:
        containers:
        - name: worker
          image: rayproject/ray:2.46.0
          resources:
            requests: {cpu: 1, memory: 2Gi}
