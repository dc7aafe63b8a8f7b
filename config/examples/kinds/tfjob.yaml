# Add kubeflow.org/tfjob to integrations.frameworks first, and put in your own image.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: tensorflow
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  tfReplicaSpecs:
    Chief:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
    PS:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
    Evaluator:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
