{{- /* Each of these edits the context's object in place, or takes it away, and prints nothing. */}}

{{- define "usher.omit" }}
  {{- $_ := unset . "object" }}
{{- end }}

{{- define "usher.injectCA" }}
  {{- if .values.enableCertManager }}
    {{- $source := printf "%s/kueue-serving-cert" .root.Release.Namespace }}
    {{- $_ := merge .object.metadata (dict "annotations" (dict "cert-manager.io/inject-ca-from" $source)) }}
  {{- end }}
{{- end }}

{{- define "usher.definition" }}
  {{- $_ := merge .object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
  {{- if (.object.spec.conversion).webhook }}{{ include "usher.injectCA" . }}{{ end }}
  {{- if semverCompare "<1.30.0-0" .root.Capabilities.KubeVersion.Version }}
    {{- range .object.spec.versions }}{{ $_ := unset . "selectableFields" }}{{ end }}
  {{- end }}
  {{- if not .values.crds.install }}{{ include "usher.omit" . }}{{ end }}
{{- end }}

{{- define "usher.apiService" }}
  {{- if not .values.enableVisibility }}{{ include "usher.omit" . }}{{ end }}
{{- end }}

{{- define "usher.configMap" }}
  {{- if eq .object.metadata.name "kueue-manager-config" }}
    {{- $_ := set .object.data "controller_manager_config.yaml" .configText }}
  {{- end }}
{{- end }}

{{- define "usher.role" }}
  {{- range $rule := .object.rules }}
    {{- if has "usher-postgres" ($rule.resourceNames | default list) }}
      {{- with (($.config.jobHistory).postgres).secretName }}
        {{- $_ := set $rule "resourceNames" (list (toString .)) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "usher.secret" }}
  {{- if and .values.enableCertManager (eq .object.metadata.name "kueue-webhook-server-cert") }}
    {{- include "usher.omit" . }}
  {{- end }}
{{- end }}

{{- define "usher.service" }}
  {{- range .object.spec.ports }}
    {{- $_ := set . "targetPort" (get $.ports (toString .targetPort)) }}
  {{- end }}
  {{- if eq .object.metadata.name "kueue-visibility-server" }}{{ include "usher.apiService" . }}{{ end }}
{{- end }}

{{- define "usher.budget" }}
  {{- $budget := .values.controllerManager.podDisruptionBudget }}
  {{- with $budget.minAvailable }}
    {{- $_ := set (unset $.object.spec "maxUnavailable") "minAvailable" . }}
  {{- end }}
  {{- if not $budget.enabled }}{{ include "usher.omit" . }}{{ end }}
{{- end }}

{{- /* The entries for jobs and pods are those with a namespaceSelector. It is only ever narrowed, so
that kube-system and Usher's own namespace stay out of it. The entry for a running job's new pods
always fails open. */}}
{{- define "usher.webhooks" }}
  {{- include "usher.injectCA" . }}
  {{- $managed := .config.managedJobsNamespaceSelector | default dict }}
  {{- range $entry := .object.webhooks }}
    {{- with $selector := $entry.namespaceSelector }}
      {{- with $managed.matchLabels }}{{ $_ := set $selector "matchLabels" . }}{{ end }}
      {{- with $managed.matchExpressions }}
        {{- $_ := set $selector "matchExpressions" (concat $selector.matchExpressions . | uniq) }}
      {{- end }}
      {{- if and (eq $entry.failurePolicy "Ignore") (ne $entry.name "defaulted.vpod.kb.io") }}
        {{- $_ := set $entry "failurePolicy" $.values.webhooks.unlabelledFailurePolicy }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Also leaves the pod's spec in the context, for the cleanup Job. */}}
{{- define "usher.deployment" }}
  {{- $values := .values.controllerManager }}
  {{- $spec := .object.spec }}
  {{- $pod := $spec.template.spec }}
  {{- $_ := set . "pod" $pod }}
  {{- include "usher.container" . }}

  {{- $_ := set $spec "replicas" (int $values.replicas) }}
  {{- if include "usher.unelected" . }}{{ $_ := set $spec "strategy" (dict "type" "Recreate") }}{{ end }}
  {{- with $values.strategy }}{{ $_ := set $spec "strategy" . }}{{ end }}

  {{- /* The selector of Kueue's chart. The namespace may hold other controller managers. */}}
  {{- $labels := set $spec.template.metadata.labels "app.kubernetes.io/instance" .root.Release.Name }}
  {{- $_ := set $spec.selector "matchLabels" $labels }}
  {{- $checksum := dict "usher/config-checksum" (sha256sum .configText) }}
  {{- $_ := set $spec.template.metadata "annotations" (merge $checksum ($values.manager.podAnnotations | default dict)) }}

  {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "hostNetwork" "dnsPolicy" }}
    {{- with get $values $key }}{{ $_ := set $pod $key . }}{{ end }}
  {{- end }}
  {{- with $values.manager.priorityClassName }}{{ $_ := set $pod "priorityClassName" . }}{{ end }}
  {{- with $values.manager.podSecurityContext }}{{ $_ := mergeOverwrite $pod.securityContext . }}{{ end }}
  {{- if .values.enableCertManager }}
    {{- $volume := dict "name" "cert" "secret" (dict "secretName" "kueue-webhook-server-cert") }}
    {{- $_ := set $pod "volumes" (append $pod.volumes $volume) }}
  {{- end }}
{{- end }}

{{- define "usher.container" }}
  {{- $values := .values.controllerManager }}
  {{- $container := first .pod.containers }}

  {{- with $values.manager.image }}
    {{- $tag := printf ":%s" (.tag | default $.root.Chart.AppVersion | toString) }}
    {{- $_ := set $container "image" (print .repository (ternary $tag (print "@" .digest) (empty .digest))) }}
    {{- $_ := set $container "imagePullPolicy" .pullPolicy }}
  {{- end }}

  {{- $args := $container.args }}
  {{- with $values.manager.logLevel }}{{ $args = append $args (printf "--zap-log-level=%v" .) }}{{ end }}
  {{- range $values.featureGates }}
    {{- $args = append $args (printf "--feature-gates=%s=%v" .name .enabled) }}
  {{- end }}
  {{- $_ := set $container "args" $args }}

  {{- range $container.ports }}
    {{- $_ := set . "containerPort" (get $.ports (toString .containerPort)) }}
  {{- end }}
  {{- with (.config.health).livenessEndpointName }}{{ $_ := set $container.livenessProbe.httpGet "path" . }}{{ end }}
  {{- with (.config.health).readinessEndpointName }}{{ $_ := set $container.readinessProbe.httpGet "path" (printf "%s?exclude=watches" .) }}{{ end }}
  {{- range $key, $value := dict
      "resources" $values.manager.resources
      "securityContext" $values.manager.containerSecurityContext
      "livenessProbe" $values.livenessProbe
      "readinessProbe" $values.readinessProbe }}
    {{- with $value }}{{ $_ := mergeOverwrite (get $container $key) . }}{{ end }}
  {{- end }}

  {{- if .values.enableCertManager }}
    {{- $directory := (.config.webhook).certDir | default "/tmp/k8s-webhook-server/serving-certs" }}
    {{- $mount := dict "name" "cert" "mountPath" $directory "readOnly" true }}
    {{- $_ := set $container "volumeMounts" (append $container.volumeMounts $mount) }}
  {{- end }}
{{- end }}
