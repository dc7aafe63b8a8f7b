# Three Jobs that each need the whole quota of queues.yaml. The first runs at once; the third has
# the higher priority and runs next. Watch with: kubectl get workloads -A
apiVersion: batch/v1
kind: Job
metadata:
  name: lab-job-1-low
  namespace: ai-team-b
  labels:
    kueue.x-k8s.io/queue-name: team-b-queue
    kueue.x-k8s.io/priority-class: low-priority
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [sleep, "60"]
        resources:
          requests:
            cpu: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lab-job-2-low
  namespace: ai-team-b
  labels:
    kueue.x-k8s.io/queue-name: team-b-queue
    kueue.x-k8s.io/priority-class: low-priority
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [sleep, "60"]
        resources:
          requests:
            cpu: 4
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lab-job-3-high
  namespace: ai-team-a
  labels:
    kueue.x-k8s.io/queue-name: team-a-queue
    kueue.x-k8s.io/priority-class: high-priority
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [sleep, "60"]
        resources:
          requests:
            cpu: 4
