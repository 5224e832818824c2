apiVersion: v2
name: machinepool
description: Keeps cloud node groups at the size you ask for, and drains before it shrinks
version: 0.1.0
appVersion: 0.1.0
# The CRD's rules need optionalOldSelf.
kubeVersion: ">=1.31.0-0"
