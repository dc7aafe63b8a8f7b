apiVersion: v1
kind: Service
metadata:
  name: kueue-controller-manager-metrics-service
  labels:
    app.kubernetes.io/component: metrics-service
    control-plane: controller-manager
spec:
  selector:
    app.kubernetes.io/name: kueue
    control-plane: controller-manager
  ports:
  - name: https
    port: 8443
    targetPort: 8443
---
# Bind this to Prometheus's ServiceAccount.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
