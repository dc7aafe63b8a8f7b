# A Job and its settings, which are created together once the Job has quota.
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: wrapped
  namespace: frameworks
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  components:
  - template:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: wrapped-settings
      data:
        epochs: "3"
  - template:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: wrapped-job
      spec:
        parallelism: 2
        completions: 2
        template:
          spec:
            restartPolicy: Never
            containers:
            - name: main
              image: busybox
              command: [sleep, "60"]
              resources:
                requests: {cpu: 1, memory: 2Gi}
