{{- define "machinepool.rules.cluster" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch, delete]
# A drain evicts pods within their budgets.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
# It then waits for load balancers and volumes to let go.
- apiGroups: [""]
  resources: [services]
  verbs: [list]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get]
- apiGroups: [storage.k8s.io]
  resources: [volumeattachments]
  verbs: [list, watch]
{{- if dig "volumes" true (.Values.rbac | default dict) }}
# A pod's volumes limit where it would find room.
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [list]
{{- end }}
{{- if dig "nodeEvents" true (.Values.rbac | default dict) }}
# Events go on the Nodes and pods of a drain.
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}
{{- if (.Values.rbac).podRoutes }}
# A Node is told that its route is there.
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- end }}
# The operator does not act under a CRD that is older than it is.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [machinepools.machinepool.dev]
  verbs: [list, watch]
{{- end }}

{{- define "machinepool.rules.pools" -}}
- apiGroups: [machinepool.dev]
  resources: [machinepools]
  verbs: [get, list, watch, patch]
- apiGroups: [machinepool.dev]
  resources: [machinepools/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "machinepool.rules.lease" -}}
# RBAC cannot limit create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "machinepool.name" . }}]
  verbs: [get, patch]
{{- end }}

{{- define "machinepool.rules.autoscaler" -}}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote .Values.clusterAutoscalerStatus.name }}]
  verbs: [get]
{{- end }}

{{- define "machinepool.rules.secrets" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
{{- end }}

{{- $places := dict
  "cluster" (list "")
  "pools" (list .Values.watchNamespace)
  "lease" (list .Release.Namespace)
  "autoscaler" (list .Values.clusterAutoscalerStatus.namespace)
  "secrets" .Values.secretNamespaces
}}
{{- range $purpose, $namespaces := $places }}
{{- range $namespaces }}
{{- include "machinepool.grant" (dict "root" $ "purpose" $purpose "namespace" .) }}
{{- end }}
{{- end }}
