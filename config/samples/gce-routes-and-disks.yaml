# Routes each Node's pods through the VPC, and gives every machine the disk `models` to read.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gce-inference
spec:
  gce:
    project: my-project
    location: us-central1
    instanceGroup: inference
    podRoutes:
      clusterCIDR: 10.244.0.0/16
    disks:
      - {name: models, deviceName: weights}
