# Adopts an ESS scaling group that exists. Add replicas to hold its size.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: alibaba-workers
spec:
  alibaba:
    region: cn-hangzhou
    scalingGroup: workers # its name, or its ID
