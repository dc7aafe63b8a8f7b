# Add kubeflow.org/jaxjob to integrations.frameworks first, and put in your own image.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: jax
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: jax
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
