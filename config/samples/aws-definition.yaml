# Makes the Auto Scaling group if it is missing, and keeps it tagged and behind a target group.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: web
spec:
  aws:
    region: us-east-1
    autoScalingGroup: web
    definition:
      launchTemplate:
        name: web-nodes
        version: "1"
      subnets: [subnet-0a1b2c3d, subnet-4e5f6a7b]
    loadBalancers:
      - targetGroupARN: arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/0123456789abcdef
  replicas: 3
  minReplicas: 1
  maxReplicas: 10
  tags:
    team: web
