# Add kubeflow.org/xgboostjob to integrations.frameworks first, and put in your own image.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: xgboost
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: xgboost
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
          - name: xgboost
            image: registry.example.com/train:1
            command: [python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
