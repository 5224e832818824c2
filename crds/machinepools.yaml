apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machinepools.machinepool.dev
spec:
  group: machinepool.dev
  names:
    kind: MachinePool
    plural: machinepools
    shortNames:
    - mpool
    singular: machinepool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.cloud
      name: Cloud
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Nodes
      type: integer
    - jsonPath: .status.upToDateReplicas
      name: Up-to-date
      type: integer
    - jsonPath: .status.autoscaler.name
      name: Autoscaler
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A MachinePool keeps one group of machines in a cloud at the size you ask for,
          and drains Nodes before it removes them.
        properties:
          spec:
            description: The group to manage, and how many machines it should have.
            properties:
              aks:
                description: An Azure AKS agent pool.
                properties:
                  agentPool:
                    description: "The agent pool's name: up to 12 lowercase letters and digits, a letter first."
                    maxLength: 12
                    pattern: ^[a-z][a-z0-9]*$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  cluster:
                    description: The cluster's name.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  definition:
                    description: >-
                      Makes the agent pool if it is missing, and keeps it so. Without this, a missing
                      one is an error.
                    properties:
                      availabilityZones:
                        description: >-
                          The zones to launch in, each a number in quotes. It is fixed once the group
                          exists.
                        items:
                          pattern: ^[1-9]$
                          type: string
                        maxItems: 9
                        type: array
                      enableEncryptionAtHost:
                        description: >-
                          Whether the host encrypts the machines' temporary disks and caches. It is fixed
                          once the group exists.
                        type: boolean
                      extra:
                        description: >-
                          More fields for the create request, as in an agent pool's properties in Azure's
                          API. They count only at creation, and may not be a name, a count, a bound, a tag
                          or one of the fields above.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      labels:
                        additionalProperties:
                          type: string
                        description: >-
                          All the labels of the agent pool's Nodes, apart from AKS's own under
                          kubernetes.azure.com/. It is changed in place.
                        maxProperties: 100
                        type: object
                      maxPods:
                        description: The most pods on each Node. It is fixed once the group exists.
                        format: int32
                        maximum: 250.0
                        minimum: 10.0
                        type: integer
                      mode:
                        description: >-
                          A System pool hosts the cluster's own pods, and keeps at least one machine. A
                          new agent pool is a User pool unless this says otherwise. It is changed in place.
                        enum:
                        - System
                        - User
                        type: string
                      nodeImageVersion:
                        description: "The lowest node image to run, such as AKSUbuntu-2404gen2containerd-202611.09.0, or Latest to take each new one. AKS upgrades only to its newest. It is changed by replacing machines: the cloud upgrades them."
                        maxLength: 128
                        pattern: ^(Latest|[-0-9A-Za-z]+-[0-9][0-9.]*)$
                        type: string
                      osDiskSizeGB:
                        description: The size of each machine's OS disk. It is fixed once the group exists.
                        format: int32
                        maximum: 2048.0
                        minimum: 1.0
                        type: integer
                      osDiskType:
                        description: >-
                          Ephemeral puts the OS disk on the machine's own storage. It is fixed once the
                          group exists.
                        enum:
                        - Managed
                        - Ephemeral
                        type: string
                      osSKU:
                        description: >-
                          Its flavour, such as Ubuntu, AzureLinux or Windows2022. It is fixed once the
                          group exists.
                        maxLength: 64
                        pattern: ^[-0-9A-Za-z_]+$
                        type: string
                      osType:
                        description: The machines' operating system. It is fixed once the group exists.
                        enum:
                        - Linux
                        - Windows
                        type: string
                      podSubnetID:
                        description: >-
                          The resource ID of the pods' subnet. A cluster whose agent pools have one needs
                          it of each new one. It is fixed once the group exists.
                        maxLength: 512
                        pattern: >-
                          ^/subscriptions/[^/]+/resource[Gg]roups/[^/]+/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$
                        type: string
                      scaleSetEvictionPolicy:
                        description: >-
                          What becomes of a Spot machine that Azure evicts. It is fixed once the group
                          exists.
                        enum:
                        - Delete
                        - Deallocate
                        type: string
                      scaleSetPriority:
                        description: >-
                          Spot for machines that cost less and that Azure may evict. It is fixed once the
                          group exists.
                        enum:
                        - Regular
                        - Spot
                        type: string
                      spotMaxPrice:
                        description: >-
                          The most to pay for a Spot machine, in US dollars an hour, or -1 for up to a
                          regular one's price. It is fixed once the group exists.
                        type: number
                      taints:
                        description: >-
                          All the taints of the agent pool's Nodes, apart from AKS's own under
                          kubernetes.azure.com/. It is changed in place.
                        items:
                          description: A taint for every Node of a managed pool.
                          properties:
                            effect:
                              description: What it does to pods that do not tolerate it.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_./]*$
                              type: string
                            value:
                              description: Its value, if it has one.
                              maxLength: 63
                              pattern: ^[-A-Za-z0-9_.]*$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 50
                        type: array
                      version:
                        description: "The lowest Kubernetes version to run, in quotes, such as \"1.34\". A later one is never undone. It is changed by replacing machines: the cloud upgrades them."
                        maxLength: 64
                        pattern: ^[1-9]\.[0-9]{1,3}(\.[0-9]{1,4}(-gke\.[0-9]{1,9})?)?$
                        type: string
                      vmSize:
                        description: >-
                          The size of each machine, such as Standard_D4s_v5. It is fixed once the group
                          exists.
                        maxLength: 64
                        pattern: ^[A-Za-z][-A-Za-z0-9_]*$
                        type: string
                      vnetSubnetID:
                        description: The resource ID of the machines' subnet. It is fixed once the group exists.
                        maxLength: 512
                        pattern: >-
                          ^/subscriptions/[^/]+/resource[Gg]roups/[^/]+/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$
                        type: string
                    required:
                    - vmSize
                    type: object
                  resourceGroup:
                    description: The resource group that holds the cluster (not the node resource group, MC_...).
                    maxLength: 90
                    pattern: ^[-\p{L}\p{N}_().]*[-\p{L}\p{N}_()]$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  subscriptionID:
                    description: The ID of the cluster's subscription (not its name).
                    maxLength: 36
                    pattern: ^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                required:
                - agentPool
                - cluster
                - resourceGroup
                - subscriptionID
                type: object
              alibaba:
                description: An Alibaba Cloud ESS scaling group.
                properties:
                  definition:
                    description: >-
                      Makes the group if it is missing, and keeps it so. Without this, a missing
                      group is an error.
                    properties:
                      compensateWithOnDemand:
                        description: >-
                          Whether pay-as-you-go machines stand in when Spot ones are not to be had. It is
                          changed in place.
                        type: boolean
                      extra:
                        description: >-
                          More fields for the create request, as in the parameters of CreateScalingGroup.
                          They count only at creation, and may not be a name, a count, a bound, a tag or
                          one of the fields above.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      launchTemplate:
                        description: "The ECS launch template for new machines. It is changed by replacing machines: the present ones become outdated."
                        properties:
                          id:
                            description: The template's ID.
                            maxLength: 64
                            pattern: ^lt-[0-9a-z]+$
                            type: string
                          name:
                            description: The template's name.
                            maxLength: 128
                            minLength: 2
                            type: string
                          version:
                            description: A version number in quotes, Default or Latest.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: use a number in quotes, Default or Latest
                              rule: self.matches('^(Default|Latest|[1-9][0-9]*)$')
                        type: object
                        x-kubernetes-validations:
                        - message: set either name or id
                          rule: has(self.name) != has(self.id)
                      launchTemplateOverrides:
                        description: >-
                          The instance types to launch in place of the template's, the preferred one
                          first. It is changed in place.
                        items:
                          properties:
                            instanceType:
                              description: Such as ecs.g7.large.
                              maxLength: 64
                              pattern: ^[-a-z0-9]+\.[-a-z0-9.]+$
                              type: string
                          required:
                          - instanceType
                          type: object
                        maxItems: 20
                        minItems: 1
                        type: array
                      multiAZPolicy:
                        description: >-
                          How machines are spread over the zones. A new group has BALANCE unless this
                          says otherwise. The Spot settings need COST_OPTIMIZED or COMPOSABLE. It is changed
                          in place.
                        enum:
                        - PRIORITY
                        - BALANCE
                        - COST_OPTIMIZED
                        - COMPOSABLE
                        type: string
                      onDemandBaseCapacity:
                        description: How many machines are pay-as-you-go in any case. It is changed in place.
                        format: int32
                        maximum: 1000.0
                        minimum: 0.0
                        type: integer
                      onDemandPercentageAboveBaseCapacity:
                        description: The share of the others that are. The rest are Spot. It is changed in place.
                        format: int32
                        maximum: 100.0
                        minimum: 0.0
                        type: integer
                      spotInstancePools:
                        description: >-
                          Over how many of the cheapest instance types Spot machines are spread. It is
                          changed in place.
                        format: int32
                        maximum: 10.0
                        minimum: 1.0
                        type: integer
                      spotInstanceRemedy:
                        description: >-
                          Whether ESS launches a machine before it takes a Spot one back. It is changed
                          in place.
                        type: boolean
                      vSwitches:
                        description: The IDs of the vSwitches to launch in. It is changed in place.
                        items:
                          maxLength: 64
                          pattern: ^vsw-[0-9a-z]+$
                          type: string
                        maxItems: 8
                        minItems: 1
                        type: array
                      vpc:
                        description: >-
                          The ID of the VPC in which zones are looked up. It is fixed once the group
                          exists.
                        maxLength: 64
                        pattern: ^vpc-[0-9a-z]+$
                        type: string
                      zones:
                        description: >-
                          The zones to launch in, such as cn-hangzhou-h. The VPC must have exactly one
                          vSwitch in each. It is changed in place.
                        items:
                          maxLength: 64
                          pattern: ^[a-z0-9-]+$
                          type: string
                        maxItems: 8
                        minItems: 1
                        type: array
                    required:
                    - launchTemplate
                    type: object
                    x-kubernetes-validations:
                    - message: set either vSwitches, or vpc and zones
                      rule: has(self.vSwitches) != has(self.vpc) && has(self.vpc) == has(self.zones)
                  loadBalancers:
                    description: >-
                      SLB (Classic Load Balancer) instances to keep the group attached to. One that
                      is dropped from here is detached, if the operator attached it.
                    items:
                      properties:
                        loadBalancerID:
                          description: The SLB instance's ID.
                          maxLength: 64
                          pattern: ^lb-[0-9a-z]+$
                          type: string
                      required:
                      - loadBalancerID
                      type: object
                    maxItems: 30
                    type: array
                  region:
                    description: The group's region, such as cn-hangzhou.
                    maxLength: 32
                    pattern: ^([a-z]{2}|rus)(-[a-z0-9]+)+$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  scalingGroup:
                    description: >-
                      The group's ID (asg-…) or its name. Only a group that is given by name can be
                      made.
                    maxLength: 64
                    minLength: 2
                    pattern: ^[\p{L}\p{N}][-\p{L}\p{N}_.]*$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                required:
                - region
                - scalingGroup
                type: object
              autoscaling:
                default: Detect
                description: >-
                  Who owns the count. Detect looks for an autoscaler, and follows one if it is
                  there. Enabled says that an autoscaler owns it, and Disabled that none does. On AKS
                  and GKE these two also switch the managed autoscaler on and off.
                enum:
                - Detect
                - Enabled
                - Disabled
                type: string
              aws:
                description: An AWS Auto Scaling group.
                properties:
                  autoScalingGroup:
                    description: The group's name (not its ARN).
                    maxLength: 255
                    minLength: 1
                    pattern: ^[^:\x00-\x1f]+$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  definition:
                    description: >-
                      Makes the group if it is missing, and keeps it so. Without this, a missing
                      group is an error.
                    properties:
                      capacityRebalance:
                        description: >-
                          Whether AWS replaces a Spot machine that it expects to take back. It is changed
                          in place.
                        type: boolean
                      healthCheckGracePeriod:
                        description: The seconds before a new machine's health is checked. It is changed in place.
                        format: int32
                        minimum: 0.0
                        type: integer
                      healthCheckType:
                        description: >-
                          EC2, or any of EBS, ELB and VPC_LATTICE, joined by commas. It is changed in
                          place.
                        maxLength: 32
                        pattern: ^[A-Z0-9_]+(,[A-Z0-9_]+)*$
                        type: string
                      launchTemplate:
                        description: "The launch template for new machines. It is changed by replacing machines: the present ones become outdated."
                        properties:
                          id:
                            description: The template's ID.
                            maxLength: 128
                            pattern: ^lt-[0-9a-z]+$
                            type: string
                          name:
                            description: The template's name.
                            maxLength: 128
                            minLength: 3
                            pattern: ^[-A-Za-z0-9()./_]+$
                            type: string
                          version:
                            description: A version number in quotes, `$Latest` or `$Default`.
                            maxLength: 32
                            pattern: ^([1-9][0-9]*|\$Latest|\$Default)$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set either name or id
                          rule: has(self.name) != has(self.id)
                      mixedInstancesPolicy:
                        description: Several instance types, and Spot machines.
                        properties:
                          instancesDistribution:
                            description: How many machines are On-Demand, and how Spot ones are chosen.
                            properties:
                              onDemandBaseCapacity:
                                description: "How many machines are On-Demand in any case. It is changed by replacing machines: the cloud does that, given rollout.outdated: Replace."
                                format: int32
                                minimum: 0.0
                                type: integer
                              onDemandPercentageAboveBaseCapacity:
                                description: "The share of the others that are. The rest are Spot. It is changed by replacing machines: the cloud does that, given rollout.outdated: Replace."
                                format: int32
                                maximum: 100.0
                                minimum: 0.0
                                type: integer
                              spotAllocationStrategy:
                                description: >-
                                  How Spot machines are chosen, such as price-capacity-optimized. It is changed
                                  in place.
                                maxLength: 64
                                pattern: ^[-0-9A-Za-z_]+$
                                type: string
                            type: object
                          overrides:
                            description: "The instance types to launch in place of the template's, the preferred one first. It is changed by replacing machines: the present ones become outdated."
                            items:
                              properties:
                                instanceType:
                                  description: Such as m6i.large.
                                  maxLength: 64
                                  pattern: ^[-a-z0-9]+\.[-a-z0-9.]+$
                                  type: string
                              required:
                              - instanceType
                              type: object
                            maxItems: 40
                            minItems: 1
                            type: array
                        type: object
                      subnets:
                        description: The IDs of the subnets to launch in. It is changed in place.
                        items:
                          maxLength: 32
                          pattern: ^subnet-[0-9a-z]+$
                          type: string
                        maxItems: 32
                        minItems: 1
                        type: array
                      suspendedProcesses:
                        description: >-
                          All the processes that are suspended, such as AZRebalance. Unset leaves them
                          alone. It is changed in place.
                        items:
                          maxLength: 64
                          pattern: ^[A-Za-z]+$
                          type: string
                        maxItems: 16
                        type: array
                      zones:
                        description: The zones to launch in, in the default VPC. It is fixed once the group exists.
                        items:
                          maxLength: 64
                          pattern: ^[a-z0-9-]+$
                          type: string
                        maxItems: 32
                        minItems: 1
                        type: array
                    required:
                    - launchTemplate
                    type: object
                    x-kubernetes-validations:
                    - message: set either subnets or zones
                      rule: has(self.subnets) != has(self.zones)
                  loadBalancers:
                    description: >-
                      Target groups to keep the group attached to. One that is dropped from here is
                      detached, if the operator attached it.
                    items:
                      properties:
                        targetGroupARN:
                          description: The target group's ARN.
                          maxLength: 511
                          pattern: ^arn:[^:]+:elasticloadbalancing:[^:]+:[0-9]+:targetgroup/.+$
                          type: string
                      required:
                      - targetGroupARN
                      type: object
                    maxItems: 50
                    type: array
                  region:
                    description: The group's region, such as us-east-1.
                    maxLength: 32
                    pattern: ^[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                required:
                - autoScalingGroup
                - region
                type: object
              credentialsRef:
                description: >-
                  A Secret in this namespace with credentials for the cloud. Unset uses the
                  operator's own identity.
                properties:
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              deletionPolicy:
                default: Retain
                description: >-
                  What deleting this pool does. Retain leaves the group as it is. Delete drains
                  every Node and deletes the group.
                enum:
                - Retain
                - Delete
                type: string
              eks:
                description: An Amazon EKS managed node group.
                properties:
                  cluster:
                    description: The cluster's name (not its ARN).
                    maxLength: 100
                    pattern: ^[0-9A-Za-z][-0-9A-Za-z_]*$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  definition:
                    description: >-
                      Makes the node group if it is missing, and keeps it so. Without this, a missing
                      one is an error.
                    properties:
                      amiType:
                        description: "The kind of image, such as AL2023_ARM_64_STANDARD. Arm and GPU instance types need one: unset, EKS picks a plain x86 image. It is fixed once the group exists."
                        maxLength: 64
                        pattern: ^[0-9A-Za-z_]+$
                        type: string
                      capacityType:
                        description: How the machines are paid for. It is fixed once the group exists.
                        enum:
                        - ON_DEMAND
                        - SPOT
                        type: string
                      diskSize:
                        description: >-
                          The size of each root disk, in GiB. With a launch template, set it there. It is
                          fixed once the group exists.
                        format: int32
                        maximum: 65536.0
                        minimum: 1.0
                        type: integer
                      instanceTypes:
                        description: >-
                          The instance types to launch, such as m6i.large. It is fixed once the group
                          exists.
                        items:
                          maxLength: 64
                          pattern: ^[-a-z0-9]+\.[-a-z0-9]+$
                          type: string
                        maxItems: 20
                        minItems: 1
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: >-
                          All the labels that EKS is to put on the Nodes, apart from its own. Unset
                          leaves them alone. It is changed in place.
                        maxProperties: 50
                        type: object
                      launchTemplate:
                        description: >-
                          The launch template. If it names an image, leave out version, releaseVersion
                          and amiType.
                        properties:
                          id:
                            description: The template's ID. It is fixed once the group exists.
                            maxLength: 128
                            pattern: ^lt-[0-9a-z]+$
                            type: string
                          name:
                            description: The template's name. It is fixed once the group exists.
                            maxLength: 128
                            minLength: 3
                            pattern: ^[-A-Za-z0-9()./_]+$
                            type: string
                          version:
                            description: "A version number in quotes. It is changed by replacing machines: the cloud upgrades them."
                            maxLength: 32
                            pattern: ^[1-9][0-9]*$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set either name or id
                          rule: has(self.name) != has(self.id)
                      nodeRepairConfig:
                        description: EKS's own repair of Nodes. It is changed in place.
                        properties:
                          enabled:
                            description: Whether EKS replaces Nodes that are unhealthy.
                            type: boolean
                        required:
                        - enabled
                        type: object
                      nodeRole:
                        description: >-
                          The ARN of the IAM role that the machines run as. It is fixed once the group
                          exists.
                        maxLength: 2048
                        pattern: ^arn:[-a-z]+:iam::[0-9]{12}:role/[!-~]+$
                        type: string
                      releaseVersion:
                        description: "The lowest release of EKS's image to run, such as 1.34.1-20261101. It is changed by replacing machines: the cloud upgrades them."
                        maxLength: 64
                        pattern: ^[0-9][-0-9a-z.]*$
                        type: string
                      subnets:
                        description: The IDs of the subnets to launch in. It is fixed once the group exists.
                        items:
                          maxLength: 32
                          pattern: ^subnet-[0-9a-z]+$
                          type: string
                        maxItems: 32
                        minItems: 1
                        type: array
                      taints:
                        description: >-
                          All the taints that EKS is to put on the Nodes. Unset leaves them alone. It is
                          changed in place.
                        items:
                          description: A taint for every Node of a managed pool.
                          properties:
                            effect:
                              description: What it does to pods that do not tolerate it.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_./]*$
                              type: string
                            value:
                              description: Its value, if it has one.
                              maxLength: 63
                              pattern: ^[-A-Za-z0-9_.]*$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 50
                        type: array
                      version:
                        description: "The lowest Kubernetes version to run, in quotes, such as \"1.34\". A later one is never undone. It is changed by replacing machines: the cloud upgrades them."
                        maxLength: 64
                        pattern: ^[1-9]\.[0-9]{1,3}(\.[0-9]{1,4}(-gke\.[0-9]{1,9})?)?$
                        type: string
                    required:
                    - nodeRole
                    - subnets
                    type: object
                  nodeGroup:
                    description: The managed node group's name.
                    maxLength: 63
                    pattern: ^[0-9A-Za-z][-0-9A-Za-z_]*$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  region:
                    description: The cluster's region, such as us-east-1.
                    maxLength: 32
                    pattern: ^[a-z]{2,4}(-[a-z]+)+-[0-9]{1,2}$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                required:
                - cluster
                - nodeGroup
                - region
                type: object
              gce:
                description: A Google Compute Engine managed instance group.
                properties:
                  definition:
                    description: >-
                      Makes the group if it is missing, and keeps it so. Without this, a missing
                      group is an error.
                    properties:
                      autoHealingPolicies:
                        description: >-
                          Has Compute Engine recreate a machine that fails a health check, with no drain.
                          An empty list turns that off. It is changed in place.
                        items:
                          properties:
                            healthCheck:
                              description: >-
                                The name of a global health check, or a path such as
                                regions/us-central1/healthChecks/nodes.
                              maxLength: 255
                              pattern: >-
                                ^((projects/[a-z][-a-z0-9.:]*/)?(global|regions/[a-z]+-[a-z]+[0-9]+)/healthChecks/)?[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            initialDelaySec:
                              description: The seconds before a new machine's health counts.
                              format: int32
                              maximum: 3600.0
                              minimum: 0.0
                              type: integer
                          required:
                          - healthCheck
                          type: object
                        maxItems: 1
                        type: array
                      extra:
                        description: >-
                          More fields for the create request, as in an InstanceGroupManager of Google's
                          API. They count only at creation, and may not be a name, a count, a bound, a tag
                          or one of the fields above.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      instanceTemplate:
                        description: "The template for new machines: the name of a global one, or a path such as regions/us-central1/instanceTemplates/workers. It is changed by replacing machines: the present ones become outdated."
                        maxLength: 255
                        pattern: >-
                          ^((projects/[a-z][-a-z0-9.:]*/)?(global|regions/[a-z]+-[a-z]+[0-9]+)/instanceTemplates/)?[a-z]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      namedPorts:
                        description: All the ports that backend services may name. It is changed in place.
                        items:
                          properties:
                            name:
                              description: The port's name.
                              maxLength: 63
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            port:
                              description: Its number.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              type: integer
                          required:
                          - name
                          - port
                          type: object
                        maxItems: 64
                        type: array
                      targetShape:
                        description: >-
                          How a regional group spreads its machines over its zones. It is changed in
                          place.
                        enum:
                        - EVEN
                        - BALANCED
                        - ANY
                        - ANY_SINGLE_ZONE
                        type: string
                      zones:
                        description: The zones of a regional group. It is fixed once the group exists.
                        items:
                          maxLength: 40
                          pattern: ^[a-z]+-[a-z]+[0-9]+-[a-z0-9]+$
                          type: string
                        maxItems: 16
                        minItems: 1
                        type: array
                    required:
                    - instanceTemplate
                    type: object
                  disks:
                    description: >-
                      Persistent disks to attach read-only to every machine. One that is dropped from
                      here is detached where the operator attached it.
                    items:
                      properties:
                        deviceName:
                          description: >-
                            The machine sees it as /dev/disk/by-id/google-DEVICE. Unset, it is the disk's
                            name.
                          maxLength: 63
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        name:
                          description: The disk's name, in each machine's zone or in the group's region.
                          maxLength: 63
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: give each disk a device name of its own
                      rule: "self.all(one, !has(one.deviceName) || self.all(other, one.name == other.name || (has(other.deviceName) ? one.deviceName != other.deviceName : one.deviceName != other.name)))"
                  instanceGroup:
                    description: The managed instance group's name.
                    maxLength: 63
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  loadBalancers:
                    description: >-
                      Target pools to keep the group attached to. One that is dropped from here is
                      detached, if the operator attached it, and deleted, if the operator made it.
                    items:
                      properties:
                        ipProtocol:
                          description: The forwarding rule's protocol. TCP, if it is left out.
                          enum:
                          - TCP
                          - UDP
                          type: string
                        portRange:
                          description: >-
                            A port or a range in quotes, such as "443" or "8000-8080". With it, the
                            operator makes the target pool, and a forwarding rule of the same name with a public
                            address. They cannot be changed later.
                          maxLength: 11
                          pattern: ^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$
                          type: string
                        sessionAffinity:
                          description: Which of a client's connections go to the same machine.
                          enum:
                          - NONE
                          - CLIENT_IP
                          - CLIENT_IP_PROTO
                          type: string
                        targetPool:
                          description: The name of a target pool in the group's region.
                          maxLength: 63
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - targetPool
                      type: object
                      x-kubernetes-validations:
                      - message: ipProtocol and sessionAffinity need a portRange
                        rule: has(self.portRange) || !has(self.ipProtocol) && !has(self.sessionAffinity)
                    maxItems: 50
                    type: array
                    x-kubernetes-list-map-keys:
                    - targetPool
                    x-kubernetes-list-type: map
                  location:
                    description: >-
                      The zone of a zonal group, such as us-central1-a, or the region of a regional
                      one.
                    maxLength: 40
                    pattern: ^[a-z]+-[a-z]+[0-9]+(-[a-z0-9]+)?$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  podRoutes:
                    description: >-
                      Keeps a VPC route to each Node's pods, for a cluster that runs no route
                      controller.
                    properties:
                      clusterCIDR:
                        description: >-
                          The IPv4 range that the cluster gives its Nodes' pod ranges from, such as
                          10.244.0.0/16. A Node with a range outside it gets no route.
                        maxLength: 18
                        type: string
                        x-kubernetes-validations:
                        - message: use an IPv4 range of /8 or smaller, such as 10.244.0.0/16
                          rule: isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self).prefixLength() >= 8
                    required:
                    - clusterCIDR
                    type: object
                  project:
                    description: The project's ID (not its number).
                    maxLength: 100
                    pattern: ^([a-z][-a-z0-9.]*:)?[a-z][-a-z0-9]*[a-z0-9]$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                required:
                - instanceGroup
                - location
                - project
                type: object
                x-kubernetes-validations:
                - message: >-
                    definition.zones is for a regional group; remove it, or give a region as the
                    location
                  rule: "!has(self.definition) || !has(self.definition.zones) || self.location.matches('[0-9]$')"
                - message: definition.targetShape is for a regional group; remove it
                  rule: "!has(self.definition) || !has(self.definition.targetShape) || self.location.matches('[0-9]$')"
              gke:
                description: A Google GKE node pool.
                properties:
                  cluster:
                    description: The cluster's name.
                    maxLength: 40
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  definition:
                    description: >-
                      Makes the node pool if it is missing, and keeps it so. Without this, a missing
                      one is an error.
                    properties:
                      accelerators:
                        description: Each machine's GPUs. It is fixed once the group exists.
                        items:
                          properties:
                            acceleratorCount:
                              description: How many of them.
                              format: int32
                              maximum: 16.0
                              minimum: 1.0
                              type: integer
                            acceleratorType:
                              description: Such as nvidia-l4.
                              maxLength: 63
                              pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            gpuDriverInstallationConfig:
                              description: The driver that GKE installs.
                              properties:
                                gpuDriverVersion:
                                  description: DEFAULT, LATEST or INSTALLATION_DISABLED.
                                  maxLength: 64
                                  pattern: ^[-0-9A-Za-z_]+$
                                  type: string
                              required:
                              - gpuDriverVersion
                              type: object
                          required:
                          - acceleratorCount
                          - acceleratorType
                          type: object
                        maxItems: 4
                        type: array
                      diskSizeGb:
                        description: The size of each boot disk, in GB. It is fixed once the group exists.
                        format: int32
                        maximum: 65536.0
                        minimum: 10.0
                        type: integer
                      diskType:
                        description: >-
                          The type of each boot disk, such as pd-balanced. It is fixed once the group
                          exists.
                        maxLength: 64
                        pattern: ^[-0-9A-Za-z_]+$
                        type: string
                      extra:
                        description: >-
                          More fields for the create request, as in a NodePool of GKE's API. They count
                          only at creation, and may not be a name, a count, a bound, a tag or one of the
                          fields above.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      imageType:
                        description: "The node image, such as COS_CONTAINERD or UBUNTU_CONTAINERD. It is changed by replacing machines: the cloud upgrades them."
                        maxLength: 64
                        pattern: ^[-0-9A-Za-z_]+$
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: >-
                          All the labels of each Node, apart from those that GKE adds. It is changed in
                          place.
                        maxProperties: 100
                        type: object
                      machineType:
                        description: The machine type, such as e2-standard-4. It is fixed once the group exists.
                        maxLength: 63
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      management:
                        description: GKE's own repair and upgrades. It is changed in place.
                        properties:
                          autoRepair:
                            description: Whether GKE repairs Nodes.
                            type: boolean
                          autoUpgrade:
                            description: Whether GKE upgrades them by itself.
                            type: boolean
                        type: object
                      maxPodsConstraint:
                        description: The most pods on each Node. It is fixed once the group exists.
                        properties:
                          maxPodsPerNode:
                            description: From 8 to 512.
                            format: int32
                            maximum: 512.0
                            minimum: 8.0
                            type: integer
                        required:
                        - maxPodsPerNode
                        type: object
                      oauthScopes:
                        description: >-
                          Its scopes, such as https://www.googleapis.com/auth/cloud-platform. It is fixed
                          once the group exists.
                        items:
                          maxLength: 255
                          pattern: ^https://[!-~]+$
                          type: string
                        maxItems: 32
                        type: array
                      serviceAccount:
                        description: >-
                          The email address of the service account that the machines run as. It is fixed
                          once the group exists.
                        maxLength: 254
                        pattern: ^[-a-z0-9@.]+$
                        type: string
                      shieldedInstanceConfig:
                        description: The settings of Shielded VM. It is fixed once the group exists.
                        properties:
                          enableIntegrityMonitoring:
                            description: Whether each boot is measured.
                            type: boolean
                          enableSecureBoot:
                            description: Whether only signed software boots.
                            type: boolean
                        type: object
                      spot:
                        description: Whether the machines are Spot VMs. It is fixed once the group exists.
                        type: boolean
                      tags:
                        description: >-
                          All the network tags of each machine, for firewall rules. The spec's own tags
                          are resource labels. It is changed in place.
                        items:
                          maxLength: 63
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                      taints:
                        description: >-
                          All the taints of each Node, apart from those that GKE adds. It is changed in
                          place.
                        items:
                          description: A taint for every Node of a managed pool.
                          properties:
                            effect:
                              description: What it does to pods that do not tolerate it.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_./]*$
                              type: string
                            value:
                              description: Its value, if it has one.
                              maxLength: 63
                              pattern: ^[-A-Za-z0-9_.]*$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 50
                        type: array
                      version:
                        description: "The lowest Kubernetes version to run, in quotes, such as \"1.34\". A later one is never undone. It is changed by replacing machines: the cloud upgrades them."
                        maxLength: 64
                        pattern: ^[1-9]\.[0-9]{1,3}(\.[0-9]{1,4}(-gke\.[0-9]{1,9})?)?$
                        type: string
                      workloadMetadataConfig:
                        description: "Which metadata server pods see. It is changed by replacing machines: the cloud does that, given rollout.outdated: Replace."
                        properties:
                          mode:
                            description: GKE_METADATA for Workload Identity, or GCE_METADATA for the machine's own.
                            enum:
                            - GKE_METADATA
                            - GCE_METADATA
                            type: string
                        required:
                        - mode
                        type: object
                      zones:
                        description: The zones to launch in, if not the cluster's. It is fixed once the group exists.
                        items:
                          maxLength: 40
                          pattern: ^[a-z]+-[a-z]+[0-9]+-[a-z0-9]+$
                          type: string
                        maxItems: 16
                        minItems: 1
                        type: array
                    type: object
                  location:
                    description: The cluster's region, such as us-central1, or its zone if it is zonal.
                    maxLength: 40
                    pattern: ^[a-z]+-[a-z]+[0-9]+(-[a-z0-9]+)?$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  nodePool:
                    description: The node pool's name.
                    maxLength: 40
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                  project:
                    description: The project's ID (not its number).
                    maxLength: 100
                    pattern: ^([a-z][-a-z0-9.]*:)?[a-z][-a-z0-9]*[a-z0-9]$
                    type: string
                    x-kubernetes-validations:
                    - message: cannot be changed; create another pool for another group
                      rule: self == oldSelf
                required:
                - cluster
                - location
                - nodePool
                - project
                type: object
              interruptions:
                description: What to do when the cloud says that it will take a machine away.
                properties:
                  cloudScaleIn:
                    default: Ignore
                    description: Drain has the cloud's own scale-in wait for a drain, by a termination hook.
                    enum:
                    - Ignore
                    - Drain
                    type: string
                  maintenance:
                    default: Ignore
                    description: >-
                      Replace replaces a machine before the cloud stops or restarts it for
                      maintenance.
                    enum:
                    - Ignore
                    - Replace
                    type: string
                  spot:
                    default: Ignore
                    description: Drain empties a Spot machine's Node as soon as the cloud gives notice.
                    enum:
                    - Ignore
                    - Drain
                    type: string
                type: object
              management:
                default: Manage
                description: Observe reports on the group, and changes nothing in the cloud.
                enum:
                - Manage
                - Observe
                type: string
              maxReplicas:
                description: >-
                  The most machines, also under an autoscaler. Unset leaves the cloud's maximum
                  alone.
                format: int32
                maximum: 10000.0
                minimum: 0.0
                type: integer
              minReplicas:
                description: >-
                  The fewest machines, also under an autoscaler. Unset leaves the cloud's minimum
                  alone.
                format: int32
                maximum: 10000.0
                minimum: 0.0
                type: integer
              nodeStartupTimeout:
                description: How long a new machine has to bring up a Ready Node. Unset means 15m.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: use a time above zero in h, m and s, such as 15m
                  rule: self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) > duration('0s')
              providerIDList:
                description: "The provider IDs of the group's machines, sorted. The operator writes this: keep it out of manifests."
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              repair:
                description: Whether sick machines are replaced.
                properties:
                  conditions:
                    description: More signs of illness, among a Node's conditions.
                    items:
                      properties:
                        after:
                          description: How long that may last.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: use a time in h, m and s, such as 0s or 1m30s
                            rule: self.matches('^([0-9]{1,5}(h|m|s))+$')
                        status:
                          description: The status that means illness, in quotes.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The condition's type, such as KernelDeadlock.
                          maxLength: 316
                          minLength: 1
                          type: string
                      required:
                      - after
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                  drainTimeout:
                    default: 600s
                    description: >-
                      How long the drain of a sick machine may be stuck. After that it goes with the
                      pods that are left on it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time above zero in h, m and s, such as 15m
                      rule: self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) > duration('0s')
                  maxUnhealthy:
                    default: 20%
                    description: "Nothing is repaired while more machines than this are ill, and at least two: a number, or a share of the group, rounded up."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a number from 0 to 10000, without quotes, or a share from 0% to 100%
                      rule: "type(self) == int ? self >= 0 && self <= 10000 : self.matches('^([1-9]?[0-9]|100)%$')"
                  notReadyAfter:
                    description: >-
                      How long a Node may be NotReady or gone. Unset means 10m, or 1h where the cloud
                      repairs Nodes itself.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time above zero in h, m and s, such as 15m
                      rule: self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) > duration('0s')
                  unhealthy:
                    default: Keep
                    description: >-
                      What to do with a machine that never joins, whose Node dies, or that the cloud
                      says has failed.
                    enum:
                    - Keep
                    - Replace
                    type: string
                type: object
              replicas:
                description: "The total number of machines. Leave it out to follow the cloud: the operator then fills in the cloud's count, and does not enforce it. It is not enforced either while an autoscaler owns the count."
                format: int32
                maximum: 10000.0
                minimum: 0.0
                type: integer
              rollout:
                description: >-
                  Which machines are replaced, and how many at a time. Its limits hold for every
                  replacement.
                properties:
                  maxAge:
                    description: Machines older than this are replaced, such as 720h. Unset means no limit.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time of at least 1h in h, m and s, such as 720h for 30 days
                      rule: self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) >= duration('1h')
                  maxSurge:
                    description: "How many machines are added at a time, before old ones go: a number, or a share of the count such as \"10%\", rounded up. They may exceed maxReplicas. Unset means 1."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a number from 0 to 10000, without quotes, or a share from 0% to 100%
                      rule: "type(self) == int ? self >= 0 && self <= 10000 : self.matches('^([1-9]?[0-9]|100)%$')"
                  maxUnavailable:
                    description: "How many old machines may go before their replacements are ready: a number, or a share of the count, rounded down. If both this and maxSurge come to zero, one may. Unset means 0."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a number from 0 to 10000, without quotes, or a share from 0% to 100%
                      rule: "type(self) == int ? self >= 0 && self <= 10000 : self.matches('^([1-9]?[0-9]|100)%$')"
                  minReady:
                    default: 60s
                    description: How long a new Node must stay Ready before an old one is touched.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time in h, m and s, such as 0s or 1m30s
                      rule: self.matches('^([0-9]{1,5}(h|m|s))+$')
                  outdated:
                    default: Keep
                    description: >-
                      What to do with a machine from a template, version or image that the group no
                      longer launches.
                    enum:
                    - Keep
                    - Replace
                    type: string
                  windows:
                    description: When outdated and expired machines may be replaced. Unset means at any time.
                    items:
                      properties:
                        end:
                          description: When it ends, likewise. Where the two coincide, the end wins.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: use five cron fields, such as "0 20 * * MON-FRI"; the zone goes in timeZone
                            rule: >-
                              self.matches('^
                              *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)( +([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)){4}) *$')
                        start:
                          description: "When it begins, as a CronJob's schedule: minute, hour, day, month and weekday."
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: use five cron fields, such as "0 20 * * MON-FRI"; the zone goes in timeZone
                            rule: >-
                              self.matches('^
                              *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)( +([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)){4}) *$')
                        timeZone:
                          description: A name such as Europe/Berlin. Unset means UTC.
                          maxLength: 64
                          type: string
                      required:
                      - end
                      - start
                      type: object
                      x-kubernetes-validations:
                      - message: start and end are the same, so it would never begin
                        rule: self.start != self.end
                    maxItems: 16
                    type: array
                type: object
              scaleIn:
                default:
                  confirmAbove: 5
                  drain: Evict
                  loadBalancerDelay: 30s
                  maxParallel: 10%
                  whenNoRoom: Proceed
                description: How machines are drained and removed, in a shrink or when they are replaced.
                properties:
                  confirmAbove:
                    default: 5
                    description: "A shrink that nobody has just asked for waits for confirmation if it removes more machines than this: a number, or a share of the group such as \"20%\". One to zero always waits."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a number from 0 to 10000, without quotes, or a share from 0% to 100%
                      rule: "type(self) == int ? self >= 0 && self <= 10000 : self.matches('^([1-9]?[0-9]|100)%$')"
                  drain:
                    default: Evict
                    description: "Evict cordons each Node and evicts its pods, within their disruption budgets. Skip removes machines with whatever runs on them: use it for a group that has no Nodes in this cluster."
                    enum:
                    - Evict
                    - Skip
                    type: string
                  drainTimeout:
                    description: >-
                      How long a drain may be stuck, such as 30m or 1h30m. After that the machine is
                      removed with the pods that are left on it. The time starts again whenever a
                      budget in the way lets a pod go. Unset waits for ever.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        use a time above zero in h, m and s, such as 30m or 1h30m, or leave it out to
                        wait for ever
                      rule: self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) > duration('0s')
                  loadBalancerDelay:
                    default: 30s
                    description: >-
                      How long load balancers get to let go of an empty Node, in a cluster with a
                      LoadBalancer or NodePort Service.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: use a time in h, m and s, such as 0s or 1m30s
                      rule: self.matches('^([0-9]{1,5}(h|m|s))+$')
                  maxParallel:
                    default: 10%
                    description: "How many Ready Nodes are cordoned at once, blocked or not: a number, or a share of the group such as \"10%\", rounded up."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: use a number from 1 to 10000, without quotes, or a share from 1% to 100%
                      rule: "type(self) == int ? self >= 1 && self <= 10000 : self.matches('^([1-9][0-9]?|100)%$')"
                  whenNoRoom:
                    default: Proceed
                    description: >-
                      What to do about a Node whose pods would fit on no other. Proceed drains it,
                      and names those pods. Wait leaves it alone until there is room.
                    enum:
                    - Proceed
                    - Wait
                    type: string
                type: object
              schedules:
                description: >-
                  Other bounds for certain times, such as a maximum of zero at night. The first
                  that is in force wins.
                items:
                  properties:
                    end:
                      description: When it ends, likewise. Where the two coincide, the end wins.
                      maxLength: 128
                      type: string
                      x-kubernetes-validations:
                      - message: use five cron fields, such as "0 20 * * MON-FRI"; the zone goes in timeZone
                        rule: >-
                          self.matches('^
                          *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)( +([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)){4}) *$')
                    maxReplicas:
                      description: Stands in for the spec's maxReplicas meanwhile, and wins over its minReplicas.
                      format: int32
                      maximum: 10000.0
                      minimum: 0.0
                      type: integer
                    minReplicas:
                      description: Stands in for the spec's minReplicas meanwhile, and wins over its maxReplicas.
                      format: int32
                      maximum: 10000.0
                      minimum: 0.0
                      type: integer
                    name:
                      description: What status calls it.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    start:
                      description: "When it begins, as a CronJob's schedule: minute, hour, day, month and weekday."
                      maxLength: 128
                      type: string
                      x-kubernetes-validations:
                      - message: use five cron fields, such as "0 20 * * MON-FRI"; the zone goes in timeZone
                        rule: >-
                          self.matches('^
                          *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)( +([*?](/[0-9]{1,2})?|([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?(,([0-9]{1,2}|[A-Za-z]{3})(-([0-9]{1,2}|[A-Za-z]{3}))?(/[0-9]{1,2})?)*)){4}) *$')
                    timeZone:
                      description: A name such as Europe/Berlin. Unset means UTC.
                      maxLength: 64
                      type: string
                  required:
                  - end
                  - name
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: start and end are the same, so it would never begin
                    rule: self.start != self.end
                  - message: set minReplicas, maxReplicas or both
                    rule: has(self.minReplicas) || has(self.maxReplicas)
                  - message: minReplicas is above maxReplicas
                    rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: give each schedule a name of its own
                  rule: self.all(one, self.exists_one(other, other.name == one.name))
              tags:
                additionalProperties:
                  type: string
                description: >-
                  Tags to keep on the group (labels, on Google). They reach new machines where
                  the cloud can do that. A tag dropped from here is removed; tags that others set are
                  left alone.
                maxProperties: 64
                type: object
            type: object
            x-kubernetes-validations:
            - message: "set exactly one cloud block: aws, eks, aks, gce, gke, alibaba"
              rule: "[has(self.aws), has(self.eks), has(self.aks), has(self.gce), has(self.gke), has(self.alibaba)].exists_one(present, present)"
            - message: the cloud block cannot be swapped; create another pool for another group
              rule: "[has(self.aws), has(self.eks), has(self.aks), has(self.gce), has(self.gke), has(self.alibaba)] == [has(oldSelf.aws), has(oldSelf.eks), has(oldSelf.aks), has(oldSelf.gce), has(oldSelf.gke), has(oldSelf.alibaba)]"
            - fieldPath: .minReplicas
              message: is above maxReplicas; lower it, or raise maxReplicas
              rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
            - fieldPath: .replicas
              message: is below minReplicas; ask for more, or lower minReplicas
              optionalOldSelf: true
              rule: "!has(self.replicas) || !has(self.minReplicas) || self.replicas >= self.minReplicas || (oldSelf.hasValue() && has(oldSelf.value().replicas) && oldSelf.value().replicas == self.replicas)"
            - fieldPath: .replicas
              message: is above maxReplicas; ask for fewer, or raise maxReplicas
              optionalOldSelf: true
              rule: "!has(self.replicas) || !has(self.maxReplicas) || self.replicas <= self.maxReplicas || (oldSelf.hasValue() && has(oldSelf.value().replicas) && oldSelf.value().replicas == self.replicas)"
            - fieldPath: .interruptions.spot
              message: "cannot be honoured on gce: Compute Engine tells only the machine itself of a preemption"
              rule: "!has(self.gce) || !has(self.interruptions) || self.interruptions.spot == 'Ignore'"
            - fieldPath: .interruptions.cloudScaleIn
              message: "cannot be honoured on gce: an instance group has no termination hook"
              rule: "!has(self.gce) || !has(self.interruptions) || self.interruptions.cloudScaleIn == 'Ignore'"
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw. A count that is absent is unknown, not zero.
            properties:
              autoscaler:
                description: The autoscaler that owns the count. Absent when none does.
                properties:
                  answeredScale:
                    description: >-
                      The last count written through /scale that the operator answered. It answers
                      each value once.
                    format: int32
                    minimum: 0.0
                    type: integer
                  evidence:
                    description: Why the operator believes that it owns the count.
                    type: string
                  name:
                    description: A short name for it.
                    type: string
                required:
                - evidence
                - name
                type: object
              capacity:
                additionalProperties:
                  description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.  The serialization format is:  ``` <quantity>        ::= <signedNumber><suffix>  \t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)  <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei  \t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)  <decimalSI>       ::= m | \"\" | k | M | G | T | P | E  \t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)  <decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```  No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.  When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.  Before serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:  - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.  The sign will be omitted unless the number is negative.  Examples:  - 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"  Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.  Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)  This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                  x-kubernetes-int-or-string: true
                description: One machine's cpu, memory and GPUs, from the cloud's catalogue.
                type: object
              cloud:
                description: The name of the spec's cloud block.
                type: string
              conditions:
                description: >-
                  Ready, Reconciling and Stalled follow kstatus. Scaling, NodesReady, UpToDate
                  and Paused add detail.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              departures:
                description: The machines chosen for removal, in the order in which they go.
                items:
                  properties:
                    blockedBy:
                      description: What holds the departure up.
                      type: string
                    blockedSince:
                      description: Since when it has been held up.
                      format: date-time
                      type: string
                    calledOff:
                      description: >-
                        The machine stays after all. The entry goes once the operator's marks are off
                        its Node.
                      type: boolean
                    cause:
                      description: "What makes a machine leave, in one word: Interrupted, Unhealthy, ScaleIn, Requested, Maintenance, Outdated or Expired; or Surge, for a machine that a rollout added and does not keep."
                      type: string
                    cutShort:
                      description: The cloud began to end the machine before its drain was over.
                      type: boolean
                    deadline:
                      description: When the cloud ends the machine, whatever is left on it.
                      format: date-time
                      type: string
                    drainStarted:
                      description: When the drain began.
                      format: date-time
                      type: string
                    node:
                      description: Its Node, if it has one.
                      type: string
                    outlivesGroup:
                      description: The machine keeps running after it leaves the group, so its Node is not deleted.
                      type: boolean
                    providerID:
                      description: The machine.
                      type: string
                    reason:
                      description: Why this one was chosen.
                      type: string
                    since:
                      description: When this stage began.
                      format: date-time
                      type: string
                    stage:
                      description: >-
                        Chosen waits for its turn. Draining evicts pods. Detaching waits for load
                        balancers and volumes. Removing asks the cloud. Terminating waits for the machine to
                        be gone.
                      enum:
                      - Chosen
                      - Draining
                      - Detaching
                      - Removing
                      - Terminating
                      type: string
                    timeoutCountedAt:
                      description: When that was counted.
                      format: date-time
                      type: string
                    timeoutUsedSeconds:
                      description: How much of drainTimeout had been used at timeoutCountedAt.
                      format: int32
                      minimum: 0.0
                      type: integer
                    waitingOn:
                      description: "What the departure waits on, in one word: Turn, Room, Pod, Volume, Cloud or Cluster."
                      type: string
                  required:
                  - providerID
                  - reason
                  - since
                  - stage
                  type: object
                type: array
              disks:
                description: The attachments of the pool's disks, if it has any.
                properties:
                  inPlace:
                    default: 0
                    description: How many are in place.
                    format: int32
                    minimum: 0.0
                    type: integer
                  missing:
                    description: The first twenty that are not, each with its machine and the reason.
                    items:
                      type: string
                    type: array
                type: object
              evictedControllers:
                description: >-
                  The UIDs of the controllers whose pods this pool evicted, until their new pods
                  have a Node.
                items:
                  type: string
                type: array
              group:
                description: The group that the spec resolved to.
                properties:
                  account:
                    description: "The account, subscription or project. It is pinned: the pool stalls if credentials lead elsewhere."
                    type: string
                  heldBy:
                    description: This pool's UID, while it is the one pool that may write to the group.
                    type: string
                  ids:
                    description: >-
                      The group's identity, and that of each group behind it. Pools that share one
                      name the same machines.
                    items:
                      type: string
                    type: array
                  nodesSeenOn:
                    description: >-
                      What the group launched when this pool last saw one of its Nodes. Empty if that
                      was not known.
                    type: string
                  ownerKnown:
                    description: >-
                      A look for an autoscaler has succeeded, so `autoscaler` stands when a later one
                      fails.
                    type: boolean
                required:
                - account
                - ids
                type: object
              homelessPods:
                description: >-
                  Pods that fit on no Node, and that replace ones which this pool evicted. At
                  most twenty are listed.
                items:
                  type: string
                type: array
              ledger:
                description: The operator's record of the count, by which it tells a request from drift.
                properties:
                  asked:
                    description: The count that a user last asked for.
                    format: int32
                    minimum: 0.0
                    type: integer
                  autoscaled:
                    description: An autoscaler owned the count at that time.
                    type: boolean
                  confirmable:
                    description: "A confirmation can release this hold: the pool has none that was used up before."
                    type: boolean
                  doubted:
                    description: >-
                      The machines that are not removed, since they may have a Node that is not seen.
                      "*" stands for all.
                    items:
                      type: string
                    type: array
                  grownAt:
                    description: When the operator last raised the target.
                    format: date-time
                    type: string
                  hold:
                    description: What led to a shrink that waits for confirmation.
                    enum:
                    - Adoption
                    - HandBack
                    - Drift
                    type: string
                  max:
                    description: The spec's maximum at that time.
                    format: int32
                    minimum: 0.0
                    type: integer
                  overSince:
                    description: >-
                      Since when the target has been above the count, in a cloud that replaces a
                      machine by adding one first.
                    format: date-time
                    type: string
                  removed:
                    description: >-
                      A machine of each of the operator's last removals. A read that shows one as a
                      member is out of date.
                    items:
                      type: string
                    type: array
                  restored:
                    description: >-
                      The target has been right, or moved by the operator, since another writer last
                      moved it.
                    type: boolean
                  shortSince:
                    description: Since when the group has had fewer machines than its target, during a shrink.
                    format: date-time
                    type: string
                  shown:
                    description: >-
                      What the cloud showed then. A read that differs soon afterwards may be out of
                      date.
                    properties:
                      max:
                        description: The maximum, likewise.
                        format: int32
                        minimum: 0.0
                        type: integer
                      min:
                        description: The minimum, likewise.
                        format: int32
                        minimum: 0.0
                        type: integer
                      target:
                        description: The target, if a recent write moved it.
                        format: int32
                        minimum: 0.0
                        type: integer
                    type: object
                  target:
                    description: The cloud's target, as last accounted for.
                    format: int32
                    minimum: 0.0
                    type: integer
                  undone:
                    description: When another writer undid the count.
                    items:
                      format: date-time
                      type: string
                    type: array
                  vacated:
                    description: A removal left the cloud's target where it was, so that has yet to be lowered.
                    type: boolean
                  waived:
                    description: Those of them that a confirmation has released, for the present shrink.
                    items:
                      type: string
                    type: array
                  written:
                    description: The last target that the operator set.
                    format: int32
                    minimum: 0.0
                    type: integer
                  writtenAt:
                    description: When the last write to the size was seen to have taken effect.
                    format: date-time
                    type: string
                required:
                - target
                type: object
              lettingGoSince:
                description: Since when a deleted pool has been giving back what it borrowed.
                format: date-time
                type: string
              loadBalancers:
                description: The spec's load balancers that the group is attached to.
                items:
                  properties:
                    address:
                      description: Its address, where the cloud gives one.
                      type: string
                    name:
                      description: The load balancer, as the spec names it.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              maxReplicas:
                description: The cloud's maximum, where it has one.
                format: int32
                minimum: 0.0
                type: integer
              minReplicas:
                description: The cloud's minimum, where it has one.
                format: int32
                minimum: 0.0
                type: integer
              nodeInfo:
                description: What a Node of this pool is like.
                properties:
                  architecture:
                    description: "The processor architecture, as Kubernetes names it: amd64 or arm64."
                    type: string
                required:
                - architecture
                type: object
              notices:
                description: The notices that came by a queue, which does not keep them.
                items:
                  properties:
                    deadline:
                      description: When the cloud acts.
                      format: date-time
                      type: string
                    maintenance:
                      description: It is for maintenance, and not the end of a Spot machine.
                      type: boolean
                    providerID:
                      description: The machine.
                      type: string
                  required:
                  - deadline
                  - providerID
                  type: object
                type: array
              observedGeneration:
                description: >-
                  The generation of the spec that this status describes, or -1 before the first
                  look.
                format: int64
                type: integer
              outdatedMachines:
                description: The provider IDs of the first hundred of those.
                items:
                  type: string
                type: array
              outdatedReplicas:
                description: The machines made from a template that the group no longer launches.
                format: int32
                minimum: 0.0
                type: integer
              podRoutes:
                description: The routes to the Nodes' pods, if the pool keeps any.
                properties:
                  inPlace:
                    default: 0
                    description: How many are in place.
                    format: int32
                    minimum: 0.0
                    type: integer
                  missing:
                    description: The first twenty that are not, each with its machine and the reason.
                    items:
                      type: string
                    type: array
                type: object
              readyReplicas:
                description: The machines whose Node in this cluster is Ready.
                format: int32
                minimum: 0.0
                type: integer
              repair:
                description: The signs of illness, while repair is on.
                properties:
                  signs:
                    description: The first hundred signs that are being timed.
                    items:
                      properties:
                        braked:
                          description: A brake keeps the machine from being repaired.
                          type: boolean
                        came:
                          description: When the machine came, if that is known.
                          format: date-time
                          type: string
                        firstSeen:
                          description: When it was first seen.
                          format: date-time
                          type: string
                        providerID:
                          description: The machine.
                          type: string
                        sign:
                          description: Starting, NotReady, Failed, or a condition's type and status.
                          type: string
                        since:
                          description: Since when its time has been running.
                          format: date-time
                          type: string
                        zone:
                          description: The zone of the machine's Node, which the brakes need once that is gone.
                          type: string
                      required:
                      - firstSeen
                      - providerID
                      - sign
                      - since
                      type: object
                    type: array
                  streak:
                    description: The last repair, and how many before it did no good.
                    properties:
                      at:
                        description: When the last repair began.
                        format: date-time
                        type: string
                      illSince:
                        description: >-
                          Since when that machine had been ill. One that came later may be its
                          replacement.
                        format: date-time
                        type: string
                      relapses:
                        description: How many replacements in a row have had to be repaired themselves.
                        format: int32
                        minimum: 0.0
                        type: integer
                      settings:
                        description: A digest of the template and the settings, so that a change ends the streak.
                        type: string
                    required:
                    - at
                    - illSince
                    - relapses
                    - settings
                    type: object
                type: object
              replicas:
                description: >-
                  The machines that the cloud is not removing. One that is being drained counts,
                  and the surge does not.
                format: int32
                minimum: 0.0
                type: integer
              rollout:
                description: The replacement of machines. Absent when there is none to replace.
                properties:
                  attempted:
                    description: When the present attempt began.
                    format: date-time
                    type: string
                  awaitingWindow:
                    default: 0
                    description: How many more wait for a window.
                    format: int32
                    minimum: 0.0
                    type: integer
                  canary:
                    description: The first machine of the attempt, until its workloads have recovered.
                    properties:
                      awaitedSince:
                        description: Since when they have been waited for. Absent until the machine is removed.
                        format: date-time
                        type: string
                      conclusive:
                        description: >-
                          The other machines may follow if its workloads recover. They may not if that
                          would say nothing of the image.
                        type: boolean
                      machine:
                        description: Its provider ID.
                        type: string
                      workloads:
                        description: >-
                          The workloads that it ran, and those of earlier first machines that have not
                          recovered.
                        items:
                          properties:
                            controller:
                              description: The UID of its pods' controller.
                              type: string
                            namespace:
                              description: The workload's namespace.
                              type: string
                            ready:
                              description: How many of them were ready before the drain.
                              format: int32
                              minimum: 0.0
                              type: integer
                          required:
                          - controller
                          - namespace
                          - ready
                          type: object
                        type: array
                    required:
                    - conclusive
                    - machine
                    - workloads
                    type: object
                  failure:
                    description: Why the attempt failed.
                    properties:
                      at:
                        description: When.
                        format: date-time
                        type: string
                      message:
                        description: What went wrong.
                        type: string
                    required:
                    - at
                    - message
                    type: object
                  failures:
                    description: How many attempts in a row have failed.
                    format: int32
                    minimum: 0.0
                    type: integer
                  obstacle:
                    description: What keeps it from going on.
                    properties:
                      message:
                        description: The details, in the cloud's own words too.
                        type: string
                      reason:
                        description: The reason, as in the Ready condition.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  outdated:
                    description: >-
                      Some of the machines are replaced as Outdated, so the pool is not Ready
                      meanwhile.
                    type: boolean
                  passedOver:
                    description: How many more should be, and are passed over.
                    format: int32
                    minimum: 0.0
                    type: integer
                  passedOverBecause:
                    description: Why the first few of those are.
                    type: string
                  proven:
                    description: They have, so the other machines may follow.
                    type: boolean
                  remaining:
                    description: How many have yet to be, with those that are being drained.
                    format: int32
                    minimum: 0.0
                    type: integer
                  replaced:
                    description: How many machines have been replaced.
                    format: int32
                    minimum: 0.0
                    type: integer
                  requests:
                    description: How many Nodes ask to be replaced. One more starts a failed rollout again.
                    format: int32
                    minimum: 0.0
                    type: integer
                  settings:
                    description: A digest of the settings, so that an edit starts another attempt.
                    type: string
                  started:
                    description: When it began.
                    format: date-time
                    type: string
                  surgeGranted:
                    description: The most machines that the cloud could add, if that is fewer than maxSurge.
                    format: int32
                    minimum: 0.0
                    type: integer
                  template:
                    description: What the group launches in this attempt.
                    type: string
                  templateChanges:
                    description: How often that has changed in a row, before the rollout could end.
                    format: int32
                    minimum: 0.0
                    type: integer
                  waitingFor:
                    description: What the rollout waits for.
                    type: string
                required:
                - attempted
                - failures
                - passedOver
                - remaining
                - replaced
                - requests
                - settings
                - started
                - templateChanges
                type: object
              schedule:
                description: The schedule that is in force. Absent when none is.
                properties:
                  name:
                    description: Its name.
                    type: string
                  until:
                    description: When it ends, or one that comes before it in the list begins.
                    format: date-time
                    type: string
                required:
                - name
                - until
                type: object
              selector:
                description: A label selector that matches no pod. A HorizontalPodAutoscaler demands one.
                type: string
              surgeReplicas:
                description: The machines that the operator has added, to replace others.
                format: int32
                minimum: 0.0
                type: integer
              targetReplicas:
                description: The count that the cloud is aiming for.
                format: int32
                minimum: 0.0
                type: integer
              upToDateReplicas:
                description: The machines made from what the group launches now.
                format: int32
                minimum: 0.0
                type: integer
              upgrade:
                description: The upgrade that the operator asked the cloud for, until that is over.
                properties:
                  asked:
                    default: ""
                    description: >-
                      A digest of the fields that call for an upgrade. Other values make another
                      upgrade.
                    type: string
                  cancelled:
                    description: Someone cancelled it in the cloud, so it is not tried again.
                    type: boolean
                  changes:
                    default: []
                    description: What the cloud was last asked to change.
                    items:
                      type: string
                    type: array
                  ended:
                    description: When the cloud said that it was done, until the group shows that.
                    format: date-time
                    type: string
                  failure:
                    description: Why the last attempt failed.
                    properties:
                      at:
                        description: When.
                        format: date-time
                        type: string
                      message:
                        description: What went wrong.
                        type: string
                    required:
                    - at
                    - message
                    type: object
                  failures:
                    default: 0
                    description: How many attempts in a row have failed.
                    format: int32
                    minimum: 0.0
                    type: integer
                  settings:
                    default: ""
                    description: A digest of the settings, so that an edit starts another attempt.
                    type: string
                type: object
              writes:
                description: The writes to the cloud whose effect has not been seen yet.
                items:
                  properties:
                    action:
                      description: The kind of write.
                      enum:
                      - Create
                      - Delete
                      - Resize
                      - Remove
                      - EnableAutoscaler
                      - DisableAutoscaler
                      - Tag
                      - Redefine
                      - Upgrade
                      - Attach
                      - Detach
                      - Route
                      - Unroute
                      - AttachDisk
                      - DetachDisk
                      - Hook
                      - Unhook
                      - Heartbeat
                      - Release
                      type: string
                    error:
                      description: Why the last try failed.
                      properties:
                        message:
                          description: The details, in the cloud's own words too.
                          type: string
                        reason:
                          description: The reason, as in the Ready condition.
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    from:
                      description: The cloud's target before the write.
                      format: int32
                      minimum: 0.0
                      type: integer
                    items:
                      description: >-
                        The tags, load balancer or fields that it changes, or the machines that wait on
                        the hook.
                      items:
                        type: string
                      type: array
                    machines:
                      description: The machines that it removes.
                      items:
                        type: string
                      type: array
                    max:
                      description: The maximum that it sets.
                      format: int32
                      minimum: 0.0
                      type: integer
                    min:
                      description: The minimum that it sets.
                      format: int32
                      minimum: 0.0
                      type: integer
                    operation:
                      description: The cloud's handle for the operation, while that runs.
                      type: string
                    since:
                      description: When it was first sent, or when its operation ended.
                      format: date-time
                      type: string
                    summary:
                      description: The write, in words.
                      type: string
                    target:
                      description: The target that the write leads to.
                      format: int32
                      minimum: 0.0
                      type: integer
                    unansweredSince:
                      description: Since when the cloud has not said how that operation is going.
                      format: date-time
                      type: string
                  required:
                  - action
                  - since
                  - summary
                  type: object
                type: array
            type: object
        required:
        - spec
        title: MachinePool
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
