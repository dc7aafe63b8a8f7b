# Values for kustomization.yaml. This object is not sent to the cluster.
apiVersion: local/v1
kind: ManagedNamespaces
metadata:
  name: openshift
  annotations:
    config.kubernetes.io/local-config: "true"
selector:
  matchLabels: {kueue.openshift.io/managed: "true"}
  matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}
setting: |
  managedJobsNamespaceSelector:
    matchLabels: {kueue.openshift.io/managed: "true"}
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kueue-system]}
