# Kueue, wired to the autoscaler.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec: {}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: shop}
spec:
  nodeGroups:
    train: {maxReplicas: 3, gpus: [{name: nvidia.com/AD102GL_L40S}, {name: nvidia.com/AD102GL_L40S}]}
  addons:
    kueue: {enabled: true}
