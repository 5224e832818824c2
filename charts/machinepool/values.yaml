image:
  # Required. No image is published: docs/install.md shows how to build and push one.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:0123…. With it, the tag is only a name.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# Set these at the first install: the selector and the Lease follow from them.
nameOverride: ""
fullnameOverride: ""
# For every object.
commonLabels: {}

serviceAccount:
  # Without this, annotate your own for `identity` below.
  create: true
  # Empty means the name of the Deployment.
  name: ""
  annotations: {}

crd:
  # Installs and upgrades the CRD with the release. An uninstall leaves it. Only one release may set this.
  install: true

# Serve only the pools of this namespace. Empty means all namespaces.
watchNamespace: ""
# Serve only the pools with these labels, as in `kubectl -l`. No two releases may select the same pool.
selector: ""
# The namespaces in which the operator may read the Secret that a pool names in credentialsRef.
secretNamespaces: []
rbac:
  # List volumes and their claims. Without this, a pod that has a claim is not checked for room before a drain.
  volumes: true
  # Leave Events on the Nodes and pods of a drain, in any namespace.
  nodeEvents: true
  # Write Nodes' status, which a gce pool with podRoutes needs.
  podRoutes: false

# Keep status fresh, but change nothing in any cloud and drain nothing.
readOnly: false
# Label each Node with its pool. cluster-autoscaler balances only groups whose Nodes have the same labels.
labelNodes: false
# How often groups at rest are read.
pollInterval: 60s
# How many Nodes may be emptied at once, over all pools. Blocked drains do not count.
maxParallelDrains: 10
# The URLs of the SQS queues with AWS's notices, one for each region. No two releases may share one.
awsInterruptionQueues: []
# text or json.
logFormat: text
# Where cluster-autoscaler, if there is one, writes its status.
clusterAutoscalerStatus:
  namespace: kube-system
  name: cluster-autoscaler-status

# The operator's own cloud identity, for pools without a credentialsRef. Set any number of these.
identity:
  aws:
    # IAM roles for service accounts. EKS Pod Identity needs no value.
    roleARN: ""
  azure:
    # Microsoft Entra Workload ID. Without tenantID, the cluster's own tenant is used.
    clientID: ""
    tenantID: ""
  google:
    # The IAM service account to act as. Roles granted straight to the Kubernetes one need no value.
    serviceAccount: ""
  alibaba:
    # RAM roles for service accounts. Set both.
    roleARN: ""
    oidcProviderARN: ""

# One leads, and the others stand by.
replicas: 2
# Critical pods are the last that a drain evicts.
priorityClassName: system-cluster-critical
resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 512Mi
# "[::]" serves IPv6 and IPv4, or IPv4 alone on a host with no IPv6. 0.0.0.0 serves only IPv4.
listenHost: "[::]"
# More environment variables, as in a container's spec: a proxy, or a cloud's endpoint.
env: []
envFrom: []
# More flags for `machinepool run`.
extraArgs: []
# For a private CA, mount a bundle and name it in SSL_CERT_FILE.
extraVolumes: []
extraVolumeMounts: []
# Both are laid over settings that meet the restricted Pod Security Standard.
podSecurityContext: {}
securityContext: {}
# Empty means different Nodes where that is possible. One without a labelSelector gets the operator's.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}

serviceMonitor:
  # Needs the Prometheus Operator's CRDs.
  enabled: false
  labels: {}
  # Empty means Prometheus' own.
  interval: ""
# The alerts. It needs those CRDs too.
prometheusRule:
  enabled: false
  labels: {}
# The Grafana dashboard, as a ConfigMap for its sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # The peers that may read metrics. Empty means any.
  metricsFrom: []
  # DNS, the API server and the clouds. Add a rule for a proxy, or for an identity agent on the Node.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}
