apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-skerry-ml
  annotations:
    friendly-name.meta.crossplane.io: Skerry ML function
    meta.crossplane.io/description: Composes an MLCluster or MLInfrastructure into Helm releases.
spec:
  crossplane:
    version: ">=v2.4.0"
  capabilities:
    - composition
