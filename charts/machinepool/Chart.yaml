apiVersion: v2
name: machinepool
description: Scales, rolls out, repairs and drains cloud node groups
version: 0.2.0
appVersion: 0.2.0
# The CRD's rules need optionalOldSelf.
kubeVersion: ">=1.31.0-0"
