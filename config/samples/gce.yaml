# Adopts a managed instance group that exists. Add replicas to hold its size.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gce-workers
spec:
  gce:
    project: my-project
    location: us-central1
    instanceGroup: workers
