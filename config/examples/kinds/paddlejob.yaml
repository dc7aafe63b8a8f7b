# Add kubeflow.org/paddlejob to integrations.frameworks first, and put in your own image.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: paddle
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: paddle
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
