{{- /* Runs once the release's objects are gone, so it brings rights of its own. */}}
{{- define "usher.cleanup" }}
{{- $container := first .pod.containers }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ quote .root.Release.Namespace }}
  {{- include "usher.hook" 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "usher.hook" 0 }}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [kueue-mutating-webhook-configuration]
  verbs: [get]
{{- $plurals := list "admissionchecks" "clusterqueues" "cohorts" "localqueues" "multikueueclusters" "resourceflavors" "topologies" "workloads" }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  {{- range $plurals }}
  - {{ . }}.kueue.x-k8s.io
  {{- end }}
  verbs: [get, patch]
- apiGroups: [kueue.x-k8s.io]
  resources: {{ toJson $plurals }}
  verbs: [list, patch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, patch]
- apiGroups: [""]
  resources: [services]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "usher.hook" 0 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher-cleanup}
subjects:
- {kind: ServiceAccount, name: usher-cleanup, namespace: {{ quote .root.Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ quote .root.Release.Namespace }}
  {{- include "usher.hook" 1 }}
spec:
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: usher-cleanup
      restartPolicy: Never
      {{- pick .pod "securityContext" "imagePullSecrets" "nodeSelector" "tolerations" | toYaml | nindent 6 }}
      containers:
      - name: cleanup
        args: [cleanup]
        {{- pick $container "image" "imagePullPolicy" "resources" "securityContext" | toYaml | nindent 8 }}
{{- end }}

{{- /* The name and annotations of a part of the hook, given its weight. */}}
{{- define "usher.hook" }}
  name: usher-cleanup
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: {{ quote . }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
