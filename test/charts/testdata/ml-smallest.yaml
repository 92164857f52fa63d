# The built-in backends with their defaults, behind a mirror.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec:
  mirror: {images: mirror.example.com}
---
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: ml}
spec:
  clusterRef: {name: shop}
  mlBaseDomain: ml.example.com
  airFlow: {enabled: true}
  postgreSQL: {enabled: true}
  minIO: {enabled: true}
