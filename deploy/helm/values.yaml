# With these values the chart installs what deploy/default does. An empty value keeps what is there.
# A value that Kueue's chart has too means the same.

managerConfig:
  # The whole configuration file, in place of config/default.yaml. The pods restart when it changes.
  # The Services follow its ports, and the webhooks its managedJobsNamespaceSelector.
  controllerManagerConfigYaml: ""

controllerManager:
  replicas: 2
  featureGates: [] # Like {name: PartialAdmission, enabled: false}.
  manager:
    image:
      repository: usher
      tag: "" # The chart's appVersion.
      digest: "" # Like sha256:…, in place of the tag.
      pullPolicy: IfNotPresent
    logLevel: # Above 2 is debug.
    priorityClassName: ""
    podAnnotations: {}
    # These three are merged into the defaults.
    resources: {}
    podSecurityContext: {}
    containerSecurityContext: {}
  livenessProbe: {} # Merged too, as is the next.
  readinessProbe: {}
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  strategy: {}
  hostNetwork: false
  dnsPolicy: ""
  podDisruptionBudget:
    enabled: true
    minAvailable: # By default one pod may be unavailable.

crds:
  # false leaves the cluster's CRDs alone. Those that the chart installs outlive the release.
  install: true

# The visibility API, which the kubectl plugin and the dashboard need. While Usher is down it delays
# the deletion of namespaces.
enableVisibility: true

# A ServiceMonitor, alerts and a Grafana dashboard. Needs the Prometheus Operator's CRDs.
enablePrometheus: false

# Has cert-manager issue the certificate, in place of Usher.
enableCertManager: false
certManager:
  issuerRef: {} # By default the chart makes a CA.

webhooks:
  # For jobs and pods without a queue label. With Fail, none can be created while Usher is down,
  # and no Deployment, StatefulSet or job can be scaled up.
  unlabelledFailurePolicy: Ignore

cleanup:
  # Whether helm uninstall ends with a Job that runs `usher cleanup`.
  enabled: true
