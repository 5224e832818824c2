# The chart with its default values. Set your own image in an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../charts/machinepool/crd
  - namespace.yaml
  - operator.yaml # written by `make generate`
