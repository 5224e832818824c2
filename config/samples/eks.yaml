# Adopts a managed node group at the size that it has. Resize it with `kubectl scale mpool/eks-workers`.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: eks-workers
spec:
  eks:
    region: us-east-1
    cluster: main
    nodeGroup: workers
