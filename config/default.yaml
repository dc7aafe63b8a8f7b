# Usher's configuration, in Kueue's format. It is read once, at start-up, so restart the Deployment
# after a change. An unknown key is an error. Settings that are commented out show their defaults,
# unless they are marked as examples.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration

# The kinds of job to queue. A kind whose CRD is installed later is picked up without a restart.
integrations:
  frameworks:
  - batch/job
  - pod
  - deployment
  - statefulset
  - jobset.x-k8s.io/jobset
  - leaderworkerset.x-k8s.io/leaderworkerset
  - kubeflow.org/mpijob
  - ray.io/raycluster
  - ray.io/rayjob
  - workload.codeflare.dev/appwrapper
  # Off, as in Kueue. A job of a kind that is off is refused if it has a queue label.
  # - kubeflow.org/jaxjob
  # - kubeflow.org/paddlejob
  # - kubeflow.org/pytorchjob
  # - kubeflow.org/tfjob
  # - kubeflow.org/xgboostjob
  # Any other kind with a suspend field goes under `kinds`: see docs/kinds.md.
  # Example: job labels to copy to the Workload.
  # labelKeysToCopy: [team]

# Where jobs are managed. The selector must leave out kube-system and Usher's own namespace.
# managedJobsNamespaceSelector:
#   matchExpressions:
#   - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}

# If true, a job without a queue label stays suspended until it gets one.
# manageJobsWithoutQueueName: false

# Example: portals that may submit jobs for others, by setting the annotation usher/user.
# users:
#   trustedSubmitters: ["system:serviceaccount:portal:submitter"]

# A job whose pods do not all turn ready in time gives up its quota and queues again.
# waitForPodsReady:
#   timeout: 30m
#   recoveryTimeout: 30m        # after a ready job loses a pod; 0s waits for ever
#   blockAdmission: false       # if true, nothing is admitted while an admitted job is not ready
#   requeuingStrategy:
#     timestamp: Eviction       # or Creation, to keep the job's place in the queue
#     backoffBaseSeconds: 60
#     backoffMaxSeconds: 3600
#     backoffLimitCount: 5      # example: deactivate after this many tries; no limit by default

# Example: resources that need no quota, and resources that are charged as others.
# resources:
#   excludeResourcePrefixes: [example.com/]
#   transformations:
#   - input: nvidia.com/mig-1g.5gb
#     strategy: Replace
#     outputs: {example.org/gpu-memory: 5Gi}

# Example: clean up after a while. By default nothing is deleted.
# objectRetentionPolicies:
#   workloads:
#     afterFinished: 24h              # deletes the Workload and keeps the job
#     afterDeactivatedByKueue: 168h   # deletes the job

# Example: share a cohort's idle quota by weight. Off by default.
# fairSharing:
#   preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]

# Example: pods that do not count against a node's capacity in topology-aware placement.
# topology:
#   ignorePods:
#   - namespace: node-checks
#     labelSelector:
#       matchLabels: {app: burn-in}

# Records of ended jobs, and daily sums of usage, for `kubectl usher history` and `usage`.
# jobHistory:
#   enable: true
#   maxRecords: 100000

# The rate of requests to the API server. A negative qps lifts the limit.
# clientConnection:
#   qps: 300
#   burst: 500

leaderElection:
  leaderElect: true
  # resourceName: c1f6bfd2.kueue.x-k8s.io
  # leaseDuration: 15s
  # renewDeadline: 10s
  # retryPeriod: 2s

# /healthz and /readyz.
health:
  healthProbeBindAddress: ":8081"

# /metrics for Prometheus, over TLS. "0" is off.
metrics:
  bindAddress: ":8443"
  # Quota and usage by ClusterQueue, flavor and resource, which the Grafana dashboard plots.
  enableClusterQueueResources: true
  # localQueueMetrics:
  #   enable: true
  #   localQueueSelector:
  #     matchLabels: {metrics: "true"}

webhook:
  port: 9443
  # Holds tls.crt and tls.key when internalCertManagement is off. Changes are picked up.
  # certDir: /tmp/k8s-webhook-server/serving-certs

# Usher makes and renews the webhooks' certificate, and publishes its CA.
# internalCertManagement:
#   enable: true
#   webhookServiceName: kueue-webhook-service
#   webhookSecretName: kueue-webhook-server-cert
