# The CRDs for a Usher that runs without webhooks.  Workloads lack v1beta1 here: with nobody to
# convert them, the API server would read them all from etcd again every second.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- all
patches:
- target: {name: workloads.kueue.x-k8s.io}
  patch: |-
    - {op: test, path: /spec/versions/1/name, value: v1beta1}
    - {op: remove, path: /spec/versions/1}
    - {op: remove, path: /spec/conversion}
