{{- if dig "create" true (.Values.serviceAccount | default dict) }}
{{- $identity := .Values.identity }}
{{- $annotations := deepCopy ((.Values.serviceAccount).annotations | default dict) }}
{{- range $key, $value := dict
  "eks.amazonaws.com/role-arn" $identity.aws.roleARN
  "azure.workload.identity/client-id" $identity.azure.clientID
  "azure.workload.identity/tenant-id" $identity.azure.tenantID
  "iam.gke.io/gcp-service-account" $identity.google.serviceAccount
}}
{{- if $value }}{{ $_ := set $annotations $key $value }}{{ end }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "machinepool.metadataWith" (dict "root" . "name" (include "machinepool.account" .)) | nindent 2 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
