# Adopts a managed node group at the size that it has. Resize it with `kubectl scale mpool/workers`.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: workers
spec:
  eks:
    region: us-east-1
    cluster: main
    nodeGroup: workers
