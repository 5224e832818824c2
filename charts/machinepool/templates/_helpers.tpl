{{- define "machinepool.name" -}}
{{- ternary .Release.Name (printf "%s-machinepool" .Release.Name) (contains "machinepool" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "machinepool.selector" -}}
app.kubernetes.io/name: machinepool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "machinepool.metadata" -}}
name: {{ include "machinepool.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "machinepool.selector" . | nindent 2 }}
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
    {{- include "machinepool.selector" $.root | nindent 4 }}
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
    name: {{ include "machinepool.name" $.root }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
