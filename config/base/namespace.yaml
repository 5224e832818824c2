apiVersion: v1
kind: Namespace
metadata:
  name: machinepool-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
