# Makes an ESS scaling group if it is missing, and drains and deletes it with the pool.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: alibaba-web
spec:
  alibaba:
    region: cn-hangzhou
    scalingGroup: web
    definition:
      launchTemplate: {name: nodes, version: "1"}
      vpc: vpc-main
      zones: [cn-hangzhou-a, cn-hangzhou-b]
    loadBalancers:
      - loadBalancerID: lb-web
  replicas: 2
  minReplicas: 1
  maxReplicas: 10
  deletionPolicy: Delete
  tags:
    team: web
