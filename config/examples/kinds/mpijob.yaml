# Put in your own image.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpi
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  slotsPerWorker: 1
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: mpi
            image: registry.example.com/train:1
            command: [mpirun, -n, "2", python, train.py]
            resources:
              requests: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: mpi
            image: registry.example.com/train:1
            command: [/usr/sbin/sshd, -De]
            resources:
              requests: {cpu: 1, memory: 2Gi}
