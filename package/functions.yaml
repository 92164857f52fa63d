# For `crossplane render`, with each function started by hand: see docs/quick-start.md.
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-cluster
  annotations:
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: localhost:9443
spec:
  package: ghcr.io/skerry-dev/function-skerry-cluster:v0.0.0-dev
---
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-ml
  annotations:
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: localhost:9444
spec:
  package: ghcr.io/skerry-dev/function-skerry-ml:v0.0.0-dev
---
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-ovh
  annotations:
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: localhost:9445
spec:
  package: ghcr.io/skerry-dev/function-skerry-ovh:v0.0.0-dev
