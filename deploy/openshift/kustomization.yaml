# deploy/default, managing only the namespaces labelled kueue.openshift.io/managed=true. The pod fits
# the restricted-v2 SCC as it is.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
- managed-namespaces.yaml
replacements:
# Each webhook entry that has a namespaceSelector, which those for jobs and pods do.
- source: {kind: ManagedNamespaces, fieldPath: selector}
  targets:
  - select: {group: admissionregistration.k8s.io}
    fieldPaths: [webhooks.*.namespaceSelector]
# An index past the last line appends to the configuration file.
- source: {kind: ManagedNamespaces, fieldPath: setting}
  targets:
  - select: {kind: ConfigMap, name: kueue-manager-config}
    fieldPaths: ["data.[controller_manager_config.yaml]"]
    options: {delimiter: "\n", index: 100000}
