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
        {{- $azure := ternary (dict) (dict "azure.workload.identity/use" "true") (empty .Values.identity.azure.clientID) }}
        {{- include "machinepool.labels" (dict "root" . "more" (merge $azure (.Values.podLabels | default dict))) | nindent 8 }}
      annotations:
        # An identity is injected when a pod is made, so a change has to replace the pods.
        checksum/identity: {{ list .Values.identity (.Values.serviceAccount).annotations | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "machinepool.account" . | quote }}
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
        {{- $podSecurity := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- mergeOverwrite $podSecurity (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: operator
          image: "{{ required "set image.repository: docs/install.md shows how to build and push the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ concat (list "run" "--leader-elect") (.Values.extraArgs | default list) | toJson }}
          {{- with .Values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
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
            {{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
            {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
      {{- $mounts := .Values.extraVolumeMounts | default list }}
      {{- $volumes := .Values.extraVolumes | default list }}
      {{- if $alibaba.roleARN }}
      {{- $token := dict "serviceAccountToken" (dict "path" "token" "audience" "sts.aliyuncs.com") }}
      {{- $mounts = prepend $mounts (dict "name" "alibaba-token" "mountPath" "/var/run/secrets/alibaba" "readOnly" true) }}
      {{- $volumes = prepend $volumes (dict "name" "alibaba-token" "projected" (dict "sources" (list $token))) }}
      {{- end }}
      {{- with $mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
      {{- end }}
      {{- with $volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- $selector := dict "matchLabels" (include "machinepool.selector" . | fromYaml) }}
        {{- range .Values.topologySpreadConstraints }}
        - {{ merge (deepCopy .) (ternary (dict) (dict "labelSelector" $selector) (hasKey . "labelSelector")) | toJson }}
        {{- else }}
        # Only a wish, so that a cluster of one Node can run it.
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "machinepool.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
