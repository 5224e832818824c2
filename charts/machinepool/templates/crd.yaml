{{- /* A template, since Helm never upgrades what is in crds/. Deleting it would delete every pool. */ -}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "crd/machinepools.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
) }}
{{- with .Values.commonLabels }}{{ $_ := set $crd.metadata "labels" . }}{{ end }}
{{- toYaml $crd }}
{{- end }}
