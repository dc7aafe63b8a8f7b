{{- /*
Each object of generated/, which `make chart` renders from deploy/default and deploy/monitoring, is
moved to the release's namespace and handed to the template for its kind in _kinds.tpl.
*/}}
{{- $context := dict "root" . "values" .Values }}
{{- include "usher.load" $context }}
{{- include "usher.check" $context }}
{{- $adapters := dict
    "APIService" "usher.apiService"
    "ConfigMap" "usher.configMap"
    "CustomResourceDefinition" "usher.definition"
    "Deployment" "usher.deployment"
    "MutatingWebhookConfiguration" "usher.webhooks"
    "Namespace" "usher.omit"
    "PodDisruptionBudget" "usher.budget"
    "Role" "usher.role"
    "Secret" "usher.secret"
    "Service" "usher.service"
    "ValidatingWebhookConfiguration" "usher.webhooks" }}
{{- range $context.objects }}
  {{- $_ := set $context "object" . }}
  {{- with get $adapters .kind }}{{ include . $context }}{{ end }}
  {{- with $context.object }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
{{- if .Values.enableCertManager }}
{{ include "usher.certificates" $context }}
{{- end }}
{{- if .Values.cleanup.enabled }}
{{ include "usher.cleanup" $context }}
{{- end }}
