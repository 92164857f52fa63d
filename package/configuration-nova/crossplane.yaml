apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-skerry-nova
  annotations:
    friendly-name.meta.crossplane.io: Skerry for Nova manifests
    meta.crossplane.io/description: Serves the ML kinds of apps.nova-platform.io with Skerry.
spec:
  crossplane:
    version: ">=v2.4.0"
  dependsOn:
    - package: provider-skerry
    - package: function-skerry-ml
