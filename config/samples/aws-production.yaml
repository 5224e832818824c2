# Spot machines of three types over an On-Demand base, drained when AWS takes one back.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: aws-spot
spec:
  aws:
    region: us-east-1
    autoScalingGroup: spot
    definition:
      launchTemplate: {name: nodes, version: "1"}
      subnets: [subnet-0a, subnet-0b, subnet-0c]
      mixedInstancesPolicy:
        overrides:
          - instanceType: m6i.large
          - instanceType: m6a.large
          - instanceType: m5.large
        instancesDistribution:
          onDemandBaseCapacity: 1
          onDemandPercentageAboveBaseCapacity: 20
          spotAllocationStrategy: price-capacity-optimized
      capacityRebalance: false
      healthCheckType: EC2
      healthCheckGracePeriod: 300
      suspendedProcesses: [AZRebalance]
  minReplicas: 2
  maxReplicas: 30
  interruptions: {spot: Drain}
  repair: {unhealthy: Replace}
  rollout:
    outdated: Replace
    maxSurge: 25%
    windows:
      - {start: "0 22 * * TUE", end: "0 4 * * WED", timeZone: Europe/Berlin}
  tags: {team: data}
