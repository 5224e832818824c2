# Adopts an ESS scaling group that exists. Deleting the pool leaves the group alone.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: alibaba-workers
spec:
  alibaba:
    region: cn-hangzhou
    scalingGroup: workers # its name, or its ID
  replicas: 3
