apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-skerry-cluster
  annotations:
    friendly-name.meta.crossplane.io: Skerry cluster function
    meta.crossplane.io/description: Composes a KubernetesCluster into a control plane, node pools, GPUs and addons.
spec:
  crossplane:
    version: ">=v2.4.0"
  capabilities:
    - composition
