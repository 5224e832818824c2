# gcloud iam roles create machinepool_gce_read_only --project PROJECT --file gce-read-only.yaml
title: machinepool gce read-only
description: Lets machinepool observe managed instance groups.
stage: GA
includedPermissions:
  # Every pool
  - compute.autoscalers.list
  - compute.instanceGroupManagers.get
  - compute.instanceGroupManagers.list
  - compute.zoneOperations.get
  - compute.regionOperations.get
  # The age and the addresses of machines
  - compute.instances.list
  # status.capacity
  - compute.instanceTemplates.get
  - compute.machineTypes.get
  # loadBalancers
  - compute.forwardingRules.list
  - compute.targetPools.list
  # Import, to tell node pools from other groups
  - container.clusters.list
  # Optional: podRoutes
  - compute.globalOperations.get
  - compute.routes.list
  # Optional: disks
  - compute.disks.list
