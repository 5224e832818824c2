---
# Source: machinepool/templates/quota.yaml
# Some clusters, GKE among them, admit a critical pod only where a quota covers it. This limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: "machinepool"
  namespace: "machinepool-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: ["system-cluster-critical"]

---
# Source: machinepool/templates/disruptionbudget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "machinepool"
  namespace: "machinepool-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "machinepool"
      app.kubernetes.io/instance: "machinepool"

---
# Source: machinepool/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "machinepool"
  namespace: "machinepool-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool

---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machinepool-cluster
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  # A drain evicts pods within their budgets.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # It then waits for load balancers and volumes to let go.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
  # A pod's volumes limit where it would find room.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list]
  # Events go on the Nodes and pods of a drain.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The operator does not act under a CRD that is older than it is.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [machinepools.machinepool.dev]
    verbs: [list, watch]
---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machinepool-pools
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
rules:
  - apiGroups: [machinepool.dev]
    resources: [machinepools]
    verbs: [get, list, watch, patch]
  - apiGroups: [machinepool.dev]
    resources: [machinepools/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machinepool-cluster
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: machinepool-cluster
subjects:
  - kind: ServiceAccount
    name: "machinepool"
    namespace: "machinepool-system"
---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machinepool-pools
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: machinepool-pools
subjects:
  - kind: ServiceAccount
    name: "machinepool"
    namespace: "machinepool-system"

---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machinepool-autoscaler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [get]
---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machinepool-lease
  namespace: "machinepool-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [machinepool]
    verbs: [get, patch]
---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machinepool-autoscaler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: machinepool-autoscaler
subjects:
  - kind: ServiceAccount
    name: "machinepool"
    namespace: "machinepool-system"
---
# Source: machinepool/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machinepool-lease
  namespace: "machinepool-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: machinepool-lease
subjects:
  - kind: ServiceAccount
    name: "machinepool"
    namespace: "machinepool-system"
---
# Source: machinepool/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "machinepool"
  namespace: "machinepool-system"
  labels:
    app.kubernetes.io/instance: machinepool
    app.kubernetes.io/name: machinepool
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "machinepool"
      app.kubernetes.io/instance: "machinepool"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: machinepool
        app.kubernetes.io/name: machinepool
      annotations:
        # An identity is injected when a pod is made, so a change has to replace the pods.
        checksum/identity: "cc173dffd9028d35d1010bf43779c9214a5c1fc8dfa7cabb5389f43602f0cddc"
    spec:
      serviceAccountName: "machinepool"
      priorityClassName: "system-cluster-critical"
      # A Service named machinepool-something would otherwise set MACHINEPOOL_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "registry.example/machinepool:0.2.0"
          imagePullPolicy: IfNotPresent
          args: ["run","--leader-elect"]
          env:
            - name: MACHINEPOOL_LEASE_NAME
              value: machinepool
            - name: MACHINEPOOL_LEASE_NAMESPACE
              value: "machinepool-system"
            - name: MACHINEPOOL_LEASE_IDENTITY
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: MACHINEPOOL_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: MACHINEPOOL_LISTEN
              value: "[::]:8080"
            - name: MACHINEPOOL_POLL_INTERVAL
              value: "60s"
            - name: MACHINEPOOL_MAX_PARALLEL_DRAINS
              value: "10"
            - name: MACHINEPOOL_READ_ONLY
              value: "false"
            - name: MACHINEPOOL_LABEL_NODES
              value: "false"
            - name: MACHINEPOOL_LOG_FORMAT
              value: "text"
            - name: MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS
              value: "kube-system/cluster-autoscaler-status"
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
      topologySpreadConstraints:
        # Only a wish, so that a cluster of one Node can run it.
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "machinepool"
              app.kubernetes.io/instance: "machinepool"
      nodeSelector:
        kubernetes.io/os: linux
