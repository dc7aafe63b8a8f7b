# For the Prometheus Operator and Grafana: kubectl apply --server-side -k deploy/monitoring
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueue-system
resources:
- service-monitor.yaml
- alerts.yaml
configMapGenerator:
- name: usher-grafana-dashboard
  files: [usher.json=grafana-dashboard.json]
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1" # What Grafana's sidecar looks for.
labels:
- pairs:
    app.kubernetes.io/name: kueue
