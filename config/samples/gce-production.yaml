# Arm machines wherever there is capacity, behind a named port, with autohealing.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gce-arm
spec:
  gce:
    project: my-project
    location: us-central1
    instanceGroup: arm
    definition:
      instanceTemplate: arm
      zones: [us-central1-a, us-central1-b, us-central1-f]
      targetShape: BALANCED
      autoHealingPolicies:
        - {healthCheck: kubelet, initialDelaySec: 600}
      namedPorts:
        - {name: http, port: 30080}
      extra:
        instanceLifecyclePolicy: {forceUpdateOnRepair: "YES"}
  replicas: 3
  interruptions: {maintenance: Replace}
  rollout:
    outdated: Replace
    maxSurge: 25%
    windows:
      - {start: "0 22 * * TUE", end: "0 4 * * WED", timeZone: Europe/Berlin}
  tags: {team: data}
