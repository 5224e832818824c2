{{- $alibaba := .Values.identity.alibaba -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "machinepool.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "machinepool.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "machinepool.selector" . | nindent 8 }}
        {{- if .Values.identity.azure.clientID }}
        azure.workload.identity/use: "true"
        {{- end }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # An identity is injected when a pod is made, so a change has to replace the pods.
        checksum/identity: {{ toJson .Values.identity | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "machinepool.name" . }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      # A Service named machinepool-something would otherwise set MACHINEPOOL_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "{{ required "set image.repository: docs/install.md shows how to build and push the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --leader-elect]
          env:
            - name: MACHINEPOOL_LEASE_NAME
              value: {{ include "machinepool.name" . }}
            - name: MACHINEPOOL_LEASE_NAMESPACE
              value: {{ quote .Release.Namespace }}
            - name: MACHINEPOOL_LEASE_IDENTITY
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: MACHINEPOOL_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: MACHINEPOOL_LISTEN
              value: "{{ .Values.listenHost }}:8080"
            - name: MACHINEPOOL_POLL_INTERVAL
              value: {{ quote .Values.pollInterval }}
            - name: MACHINEPOOL_MAX_PARALLEL_DRAINS
              value: {{ int .Values.maxParallelDrains | quote }}
            - name: MACHINEPOOL_READ_ONLY
              value: {{ quote .Values.readOnly }}
            - name: MACHINEPOOL_LABEL_NODES
              value: {{ .Values.labelNodes | default false | quote }}
            - name: MACHINEPOOL_LOG_FORMAT
              value: {{ quote .Values.logFormat }}
            - name: MACHINEPOOL_CLUSTER_AUTOSCALER_STATUS
              value: "{{ .Values.clusterAutoscalerStatus.namespace }}/{{ .Values.clusterAutoscalerStatus.name }}"
            {{- with .Values.awsInterruptionQueues }}
            - name: MACHINEPOOL_AWS_INTERRUPTION_QUEUE
              value: {{ join "," . | quote }}
            {{- end }}
            {{- with .Values.watchNamespace }}
            - name: MACHINEPOOL_NAMESPACE
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.selector }}
            - name: MACHINEPOOL_SELECTOR
              value: {{ quote . }}
            {{- end }}
            {{- if $alibaba.roleARN }}
            - name: ALIBABA_CLOUD_ROLE_ARN
              value: {{ quote $alibaba.roleARN }}
            - name: ALIBABA_CLOUD_OIDC_PROVIDER_ARN
              value: {{ required "identity.alibaba.roleARN needs identity.alibaba.oidcProviderARN" $alibaba.oidcProviderARN | quote }}
            - name: ALIBABA_CLOUD_OIDC_TOKEN_FILE
              value: /var/run/secrets/alibaba/token
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if $alibaba.roleARN }}
          volumeMounts:
            - name: alibaba-token
              mountPath: /var/run/secrets/alibaba
              readOnly: true
      volumes:
        - name: alibaba-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  audience: sts.aliyuncs.com
      {{- end }}
      topologySpreadConstraints:
        # Only a wish, so that a cluster of one Node can run it.
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "machinepool.selector" . | nindent 14 }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
