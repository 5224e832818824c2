# Adopts an agent pool that exists. Nothing changes until you set replicas.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: aks-workers
spec:
  aks:
    subscriptionID: 00000000-0000-0000-0000-000000000000
    resourceGroup: prod
    cluster: main
    agentPool: workers
