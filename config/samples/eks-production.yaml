# Arm machines with GPUs. Raise the version, and EKS upgrades them on Tuesday night.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: eks-gpu
spec:
  eks:
    region: us-east-1
    cluster: main
    nodeGroup: gpu
    definition:
      version: "1.34"
      nodeRole: arn:aws:iam::123456789012:role/nodes
      subnets: [subnet-0a, subnet-0b]
      instanceTypes: [g5g.xlarge]
      amiType: AL2023_ARM_64_NVIDIA
      capacityType: ON_DEMAND
      diskSize: 200
      nodeRepairConfig: {enabled: true}
      labels: {workload: inference}
      taints:
        - {key: nvidia.com/gpu, effect: NoSchedule}
  minReplicas: 1
  maxReplicas: 8
  rollout:
    maxUnavailable: 2
    windows:
      - {start: "0 22 * * TUE", end: "0 4 * * WED", timeZone: Europe/Berlin}
  tags: {team: data}
