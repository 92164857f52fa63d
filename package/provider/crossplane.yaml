apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-skerry
  annotations:
    friendly-name.meta.crossplane.io: Skerry provider
    meta.crossplane.io/description: Kamaji control planes, KubeVirt node pools, GPUs and Helm addons as managed resources.
spec:
  crossplane:
    version: ">=v2.4.0"
  capabilities:
    - safe-start
