# The visibility API. While Usher is down it delays the deletion of namespaces, as any aggregated API
# does. To go without it: kubectl delete -k deploy/visibility, or drop its line in deploy/default.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueue-system
resources:
- api.yaml
- user-rbac.yaml
