# Only the kinds of policy.usher, for a cluster that keeps Kueue's own CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- budgets.yaml
- queuepolicies.yaml
- reservations.yaml
