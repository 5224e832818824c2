# Makes a node pool of Spot VMs, and lets GKE's autoscaler size it.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gke-batch
spec:
  gke:
    project: my-project
    location: us-central1
    cluster: main
    nodePool: batch
    definition:
      machineType: e2-standard-4
      zones: [us-central1-a, us-central1-b]
      diskSizeGb: 100
      spot: true
      labels:
        workload: batch
      taints:
        - {key: workload, value: batch, effect: NoSchedule}
  autoscaling: Enabled
  minReplicas: 0
  maxReplicas: 10
  tags:
    team: data
