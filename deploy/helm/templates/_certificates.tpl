{{- /* A self-signed serving certificate would change the CA at each renewal, and calls would fail
until the kubelet brought the new files. So a long-lived CA signs it. */}}
{{- define "usher.certificates" }}
{{- $namespace := .root.Release.Namespace }}
{{- if not .values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: kueue-selfsigned-issuer, namespace: {{ quote $namespace }}}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: kueue-ca, namespace: {{ quote $namespace }}}
spec:
  isCA: true
  commonName: kueue-ca
  duration: 87600h
  secretName: kueue-ca
  privateKey: {rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: kueue-selfsigned-issuer}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: kueue-ca-issuer, namespace: {{ quote $namespace }}}
spec:
  ca: {secretName: kueue-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: kueue-serving-cert, namespace: {{ quote $namespace }}}
spec:
  dnsNames: [kueue-webhook-service.{{ $namespace }}.svc]
  secretName: kueue-webhook-server-cert
  issuerRef: {{ .values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "kueue-ca-issuer") | toJson }}
{{- end }}
