# The cheapest Spot machines of two types, with pay-as-you-go ones when there are none.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: alibaba-spot
spec:
  alibaba:
    region: cn-hangzhou
    scalingGroup: spot
    definition:
      launchTemplate: {name: nodes, version: "1"}
      vSwitches: [vsw-a, vsw-b]
      launchTemplateOverrides:
        - instanceType: ecs.g7.large
        - instanceType: ecs.g7.xlarge
      multiAZPolicy: COST_OPTIMIZED
      onDemandBaseCapacity: 1
      onDemandPercentageAboveBaseCapacity: 0
      spotInstancePools: 2
      spotInstanceRemedy: true
      compensateWithOnDemand: true
      extra:
        DefaultCooldown: 120
  minReplicas: 2
  maxReplicas: 30
  interruptions: {spot: Drain}
  rollout:
    outdated: Replace
    maxSurge: 25%
    windows:
      - {start: "0 22 * * TUE", end: "0 4 * * WED", timeZone: Europe/Berlin}
  tags: {team: data}
