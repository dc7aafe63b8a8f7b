# Add kubeflow.org/pytorchjob to integrations.frameworks first, and put in your own image.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: pytorch
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: pytorch
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
