# The ReadWriteMany class.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec: {}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: shop}
spec:
  addons:
    sharedStorage: {enabled: true, size: 200Gi}
