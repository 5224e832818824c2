# Makes an agent pool of Spot machines under AKS's autoscaler, and deletes it with this resource.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: aks-batch
spec:
  aks:
    subscriptionID: 00000000-0000-0000-0000-000000000000
    resourceGroup: prod
    cluster: main
    agentPool: batch
    definition:
      vmSize: Standard_D4s_v5
      availabilityZones: ["1", "2", "3"]
      scaleSetPriority: Spot
      labels:
        workload: batch
      taints:
        - {key: workload, value: batch, effect: NoSchedule}
  autoscaling: Enabled
  minReplicas: 0
  maxReplicas: 10
  deletionPolicy: Delete
  tags:
    team: data
