# The least configuration that switches fair usage over time on. These values are the defaults.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
usageHistory:
  window: 168h
  strength: 0.5
  interval: 5m
