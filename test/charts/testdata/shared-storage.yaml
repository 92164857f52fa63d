# The ReadWriteMany class, and an ML stack that finds it.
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
---
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: ml}
spec:
  clusterRef: {name: shop}
  mlBaseDomain: ml.example.com
  jupyterHub: {enabled: true}
  airFlow: {enabled: true, logVolumeSize: 5Gi}
  postgreSQL: {enabled: true}
