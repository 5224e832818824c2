# gcloud iam roles create machinepool_gce_manage --project PROJECT --file gce-manage.yaml
title: machinepool gce manage
description: Lets machinepool manage managed instance groups.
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
  # Sizes and tags
  - compute.instanceGroupManagers.update
  # Bounds
  - compute.autoscalers.get
  - compute.autoscalers.update
  - compute.instanceGroupManagers.use
  # definition: Compute Engine checks that the caller could make the template's machines
  - compute.disks.create
  - compute.healthChecks.use
  - compute.images.useReadOnly
  - compute.instanceGroupManagers.create
  - compute.instanceGroups.update
  - compute.instanceTemplates.useReadOnly
  - compute.instances.create
  - compute.instances.setLabels
  - compute.instances.setMetadata
  - compute.instances.setTags
  - compute.subnetworks.use
  - compute.subnetworks.useExternalIp
  # loadBalancers
  - compute.forwardingRules.create
  - compute.forwardingRules.delete
  - compute.targetPools.create
  - compute.targetPools.delete
  - compute.targetPools.use
  # deletionPolicy: Delete
  - compute.autoscalers.delete
  - compute.instanceGroupManagers.delete
  # Optional: podRoutes
  - compute.globalOperations.get
  - compute.routes.list
  - compute.networks.updatePolicy
  - compute.routes.create
  - compute.routes.delete
  # Optional: disks
  - compute.disks.list
  - compute.disks.useReadOnly
  - compute.instances.attachDisk
  - compute.instances.detachDisk
