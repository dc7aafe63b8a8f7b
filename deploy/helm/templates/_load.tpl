{{- /* Adds to the context: objects, config (parsed), configText, and ports (the default's to ours). */}}
{{- define "usher.load" }}
  {{- $objects := list }}
  {{- $text := .values.managerConfig.controllerManagerConfigYaml }}
  {{- range $file := ternary (list "default" "monitoring") (list "default") .values.enablePrometheus }}
    {{- range $.root.Files.Get (printf "generated/%s.yaml" $file) | replace "\r" "" | splitList "\n---\n" }}
      {{- /* Replaced in JSON, where a namespace named 123 stays a string. */}}
      {{- $object := fromYaml . | toJson | replace "kueue-system" $.root.Release.Namespace | fromJson }}
      {{- $objects = append $objects $object }}
      {{- if eq $object.metadata.name "kueue-manager-config" }}
        {{- $text = $text | default (get $object.data "controller_manager_config.yaml") }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- if not (kindIs "string" $text) }}{{ $text = toYaml $text }}{{ end }}
  {{- $config := fromYaml $text }}
  {{- with $config.Error }}
    {{- fail (printf "managerConfig.controllerManagerConfigYaml is not YAML: %s" .) }}
  {{- end }}
  {{- if .values.enableCertManager }}
    {{- $_ := set $config "internalCertManagement" (dict "enable" false) }}
    {{- $text = toYaml $config }}
  {{- end }}

  {{- $ports := dict
      "9443" ($config.webhook).port
      "8082" ($config.visibilityServer).bindPort
      "8443" (($config.metrics).bindAddress | default "" | toString | splitList ":" | last)
      "8081" (($config.health).healthProbeBindAddress | default "" | toString | splitList ":" | last) }}
  {{- range $default, $port := $ports }}
    {{- $_ := set $ports $default (int $port | default (int $default)) }}
  {{- end }}

  {{- $_ := set . "objects" $objects }}
  {{- $_ := set . "config" $config }}
  {{- $_ := set . "configText" $text }}
  {{- $_ := set . "ports" $ports }}
{{- end }}

{{- /* Refuses values that would do harm. */}}
{{- define "usher.check" }}
  {{- $release := .root.Release }}
  {{- if ne (toString .config.kind) "Configuration" }}
    {{- fail "managerConfig.controllerManagerConfigYaml must be a whole file, with kind: Configuration" }}
  {{- end }}
  {{- if ne (.config.namespace | default $release.Namespace | toString) $release.Namespace }}
    {{- fail (printf "the configuration's namespace must be the release's, %s" $release.Namespace) }}
  {{- end }}
  {{- if and (include "usher.unelected" .) (gt (int .values.controllerManager.replicas) 1) }}
    {{- fail "with leaderElect: false every replica would admit jobs: set controllerManager.replicas to 1" }}
  {{- end }}
  {{- if and (not .values.enableCertManager) (eq (toString (.config.internalCertManagement).enable) "false") }}
    {{- fail "with internalCertManagement off nothing would make a certificate: set enableCertManager" }}
  {{- end }}
  {{- range $key, $name := dict "webhookServiceName" "kueue-webhook-service" "webhookSecretName" "kueue-webhook-server-cert" }}
    {{- if ne (get ($.config.internalCertManagement | default dict) $key | default $name) $name }}
      {{- fail (printf "internalCertManagement.%s must be %s, as the chart names it" $key $name) }}
    {{- end }}
  {{- end }}

  {{- range list "admissionchecks" "clusterqueues" "cohorts" "localqueues" "multikueueclusters" "multikueueconfigs"
                 "provisioningrequestconfigs" "resourceflavors" "topologies" "workloadpriorityclasses" "workloads" }}
    {{- $name := printf "%s.kueue.x-k8s.io" . }}
    {{- $stored := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
    {{- $annotations := ($stored.metadata).annotations | default dict }}
    {{- if and (eq (get $annotations "meta.helm.sh/release-name") $release.Name)
               (eq (get $annotations "meta.helm.sh/release-namespace") $release.Namespace)
               (ne (get $annotations "helm.sh/resource-policy") "keep") }}
      {{- fail (printf "this release owns Kueue's CRDs, and Helm would delete them with their objects: first annotate %s with helm.sh/resource-policy=keep" $name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "usher.unelected" }}
  {{- if eq (toString (.config.leaderElection).leaderElect) "false" }}true{{ end }}
{{- end }}
