# Adopts a node pool that exists. Add replicas to hold its size.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gke-workers
spec:
  gke:
    project: my-project
    location: us-central1
    cluster: main
    nodePool: workers
