# The whole install, for Kubernetes 1.29, which refuses a CRD that has selectableFields.  Usher does
# not need them: they serve `kubectl get workloads --field-selector status.admission.clusterQueue=`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
patches:
- target:
    kind: CustomResourceDefinition
    name: workloads.kueue.x-k8s.io
  patch: |-
    - op: remove
      path: /spec/versions/0/selectableFields
