{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "machinepool.metadataWith" (dict "root" . "more" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $name := printf "%s-dashboard" (include "machinepool.name" .) }}
  {{- include "machinepool.metadataWith" (dict "root" . "name" $name "more" .Values.dashboard.labels) | nindent 2 }}
data:
  machinepool.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
