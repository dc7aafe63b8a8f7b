# A kind that Usher knows from its configuration alone: docs/kinds.md adds it, step by step.
apiVersion: example.com/v1
kind: Simulation
metadata:
  name: weather
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  coordinator:
    template:
      spec:
        containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 1, memory: 2Gi}
  pools:
  - name: ocean
    size: 3
    template:
      spec:
        containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests: {cpu: 2, memory: 2Gi}
