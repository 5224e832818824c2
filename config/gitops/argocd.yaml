# The operator from a copy of this repository, and then your pools. Replace the URLs, the image and the path.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: machinepool
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/machinepool
    targetRevision: main
    path: charts/machinepool
    helm:
      valuesObject:
        image:
          repository: registry.example/machinepool
  destination:
    server: https://kubernetes.default.svc
    namespace: machinepool-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: pools
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/infrastructure
    targetRevision: main
    path: pools
  destination:
    server: https://kubernetes.default.svc
    namespace: default
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The operator never writes over a count that was applied server-side.
    syncOptions: [ServerSideApply=true, SkipDryRunOnMissingResource=true]
    retry:
      limit: 5
