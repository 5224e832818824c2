# Windows Spot machines with ephemeral, encrypted disks, under AKS's autoscaler.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: aks-windows
spec:
  aks:
    subscriptionID: 00000000-0000-0000-0000-000000000000
    resourceGroup: prod
    cluster: main
    agentPool: win
    definition:
      version: "1.34"
      vmSize: Standard_D4s_v5
      availabilityZones: ["1", "2", "3"]
      osType: Windows
      osSKU: Windows2022
      osDiskType: Ephemeral
      osDiskSizeGB: 64
      maxPods: 50
      enableEncryptionAtHost: true
      scaleSetPriority: Spot
      scaleSetEvictionPolicy: Delete
      spotMaxPrice: 0.25
      labels: {workload: builds}
      taints:
        - {key: os, value: windows, effect: NoSchedule}
      extra:
        kubeletDiskType: Temporary
  autoscaling: Enabled
  minReplicas: 1
  maxReplicas: 10
  interruptions: {spot: Drain}
  tags: {team: data}
