apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-skerry
  annotations:
    friendly-name.meta.crossplane.io: Skerry
    meta.crossplane.io/description: Real Kubernetes clusters with GPUs for every team, from one manifest in its own namespace.
spec:
  crossplane:
    version: ">=v2.4.0"
  dependsOn:
    - package: provider-skerry
    - package: function-skerry-cluster
