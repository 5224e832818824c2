# Lets the kustomize base use the chart's copy of the CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - machinepools.yaml
commonAnnotations:
  # Deleting the CRD would delete every pool.
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  kustomize.toolkit.fluxcd.io/prune: disabled
