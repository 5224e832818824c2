{{- if and (hasPrefix "system-" .Values.priorityClassName) (ne .Release.Namespace "kube-system") -}}
# Some clusters, GKE among them, admit a critical pod only where a quota covers it. This limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "machinepool.metadata" . | nindent 2 }}
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ quote .Values.priorityClassName }}]
{{- end }}
