apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-skerry-ovh
  annotations:
    friendly-name.meta.crossplane.io: Skerry OVHcloud function
    meta.crossplane.io/description: Composes a KubernetesCluster into provider-ovh's network, cluster and node pools.
spec:
  crossplane:
    version: ">=v2.4.0"
  capabilities:
    - composition
