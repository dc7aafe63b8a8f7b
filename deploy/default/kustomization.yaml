# The whole install: kubectl apply --server-side -k deploy/default
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueue-system
resources:
- ../crds/all
- ../../config
- flow-schemas.yaml
- manager.yaml
- manager-rbac.yaml
- metrics.yaml
- user-rbac.yaml
- kind-rbac.yaml
- webhooks.yaml
- ../visibility
labels:
- pairs:
    app.kubernetes.io/name: kueue
images:
- name: usher
  newName: usher
# kustomize does not know that FlowSchemas have no namespace. Transformers run after it gives them one.
transformers:
- |-
  apiVersion: builtin
  kind: PatchTransformer
  metadata: {name: cluster-wide-flow-schemas}
  target: {kind: FlowSchema}
  patch: '[{"op": "remove", "path": "/metadata/namespace"}]'
