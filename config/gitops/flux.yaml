# The operator from a copy of this repository, and then your pools. Replace the URL, the image and the path.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: machinepool
  namespace: flux-system
spec:
  url: https://git.example.com/machinepool
  ref:
    branch: main
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: machinepool
  namespace: flux-system
spec:
  releaseName: machinepool
  targetNamespace: machinepool-system
  install:
    createNamespace: true
  interval: 1h
  chart:
    spec:
      chart: charts/machinepool
      sourceRef:
        kind: GitRepository
        name: machinepool
  values:
    image:
      repository: registry.example/machinepool
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: pools
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./pools
  # Flux has no default namespace. Remove this if every pool states its own.
  targetNamespace: default
  interval: 10m
  # The first try fails if the release has not installed the CRD yet.
  retryInterval: 1m
  prune: true
  wait: true
  timeout: 30m
