# deploy/default for a cluster whose CRDs are someone else's, as when taking over from Kueue.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
patches:
- target: {kind: CustomResourceDefinition}
  patch: |-
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: each}
    $patch: delete
