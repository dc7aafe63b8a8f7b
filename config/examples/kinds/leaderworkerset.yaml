# Two replicas of a model that spans four pods, each admitted whole. Put in your own image.
# See docs/serving.md.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 4
    leaderTemplate:
      spec:
        containers:
        - name: leader
          image: registry.example.com/serve:1
          resources:
            requests: {cpu: 2, memory: 4Gi}
    workerTemplate:
      spec:
        containers:
        - name: worker
          image: registry.example.com/serve:1
          resources:
            requests: {cpu: 1, memory: 4Gi}
