# Makes the node group if it is missing, and keeps its labels, taints and tags.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: batch
spec:
  eks:
    region: us-east-1
    cluster: main
    nodeGroup: batch
    definition:
      nodeRole: arn:aws:iam::123456789012:role/nodes
      subnets: [subnet-0a1b2c3d, subnet-4e5f6a7b]
      instanceTypes: [m6i.large, m5.large]
      capacityType: SPOT
      labels:
        workload: batch
      taints:
        - {key: workload, value: batch, effect: NoSchedule}
  replicas: 3
  maxReplicas: 10
  tags:
    team: data
