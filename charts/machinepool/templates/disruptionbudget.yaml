apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "machinepool.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "machinepool.selector" . | nindent 6 }}
