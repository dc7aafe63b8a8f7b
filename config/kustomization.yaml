# Turns default.yaml into the ConfigMap that deploy/default mounts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
- name: kueue-manager-config
  files:
  - controller_manager_config.yaml=default.yaml
  options:
    disableNameSuffixHash: true
