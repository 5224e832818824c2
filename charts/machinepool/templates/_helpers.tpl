{{- define "machinepool.name" -}}
{{- $name := .Values.nameOverride | default "machinepool" }}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $usual | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* An upgrade with --reuse-values brings no defaults, so each value that a release adds may be absent. */}}
{{- define "machinepool.account" -}}
{{- (.Values.serviceAccount).name | default (include "machinepool.name" .) -}}
{{- end }}

{{- define "machinepool.selector" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default "machinepool" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes root, and more labels. None may replace those of the selector. */}}
{{- define "machinepool.labels" -}}
{{- $selector := include "machinepool.selector" .root | fromYaml }}
{{- merge $selector (.more | default dict) (.root.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "machinepool.metadata" -}}
{{- include "machinepool.metadataWith" (dict "root" .) -}}
{{- end }}

{{- define "machinepool.metadataWith" -}}
name: {{ .name | default (include "machinepool.name" .root) | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "machinepool.labels" . | nindent 2 }}
{{- end }}

{{/* A role and its binding. Takes root, the purpose that names its rules, and a namespace unless it is for the whole cluster. */}}
{{- define "machinepool.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s-%s" (include "machinepool.name" .root) .purpose }}
{{- range $object := list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "machinepool.labels" $ | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- include (printf "machinepool.rules.%s" $.purpose) $.root | nindent 2 }}
{{- else }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "machinepool.account" $.root | quote }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
