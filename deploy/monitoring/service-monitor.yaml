# Prometheus scrapes with an account that may do nothing else, and verifies Usher's certificate.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-metrics-reader
---
apiVersion: v1
kind: Secret
metadata:
  name: kueue-metrics-reader-token
  annotations:
    kubernetes.io/service-account.name: kueue-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kueue-metrics-reader
subjects:
- kind: ServiceAccount
  name: kueue-metrics-reader
  namespace: kueue-system
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kueue-controller-manager-metrics-monitor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kueue
      app.kubernetes.io/component: metrics-service
  endpoints:
  - port: https
    scheme: https
    path: /metrics
    interval: 30s
    # Keeps a LocalQueue's "namespace" from being renamed in favour of Usher's own.
    honorLabels: true
    authorization:
      credentials: {name: kueue-metrics-reader-token, key: token}
    tlsConfig:
      serverName: kueue-webhook-service.kueue-system.svc
      ca:
        secret: {name: kueue-webhook-server-cert, key: ca.crt}
