# The whole install: kubectl apply --server-side -k deploy/default
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueue-system
resources:
- ../crds
- ../../config
- manager.yaml
- manager-rbac.yaml
- metrics.yaml
- user-rbac.yaml
- webhooks.yaml
- ../visibility
labels:
- pairs:
    app.kubernetes.io/name: kueue
images:
- name: usher
  newName: usher
