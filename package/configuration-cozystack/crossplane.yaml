apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-skerry-cozystack
  annotations:
    friendly-name.meta.crossplane.io: Skerry for Cozystack manifests
    meta.crossplane.io/description: Serves the Kubernetes kind of apps.cozystack.io with Skerry.
spec:
  crossplane:
    version: ">=v2.4.0"
  dependsOn:
    - package: provider-skerry
    - package: function-skerry-cluster
