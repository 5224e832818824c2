# Shielded Spot machines with GPUs and Workload Identity. Git sets the version, and GKE repairs.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gke-gpu
spec:
  gke:
    project: my-project
    location: us-central1
    cluster: main
    nodePool: gpu
    definition:
      version: "1.34"
      imageType: COS_CONTAINERD
      machineType: g2-standard-4
      zones: [us-central1-a, us-central1-b]
      diskType: pd-balanced
      diskSizeGb: 200
      spot: true
      accelerators:
        - acceleratorType: nvidia-l4
          acceleratorCount: 1
          gpuDriverInstallationConfig: {gpuDriverVersion: LATEST}
      serviceAccount: nodes@my-project.iam.gserviceaccount.com
      oauthScopes: [https://www.googleapis.com/auth/cloud-platform]
      maxPodsConstraint: {maxPodsPerNode: 32}
      shieldedInstanceConfig: {enableSecureBoot: true, enableIntegrityMonitoring: true}
      workloadMetadataConfig: {mode: GKE_METADATA}
      tags: [gpu-nodes]
      management: {autoRepair: true, autoUpgrade: false}
      labels: {workload: inference}
      extra:
        config:
          gvnic: {enabled: true}
  autoscaling: Enabled
  minReplicas: 2
  maxReplicas: 12
  rollout:
    maxSurge: 25%
    windows:
      - {start: "0 22 * * TUE", end: "0 4 * * WED", timeZone: Europe/Berlin}
  tags: {team: data}
