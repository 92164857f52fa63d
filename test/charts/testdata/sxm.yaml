# A GPU that is passed through without its NVSwitch, with MIG left off.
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
    train: {gpus: [{name: nvidia.com/GA100_A100_SXM4_80GB}]}
  addons:
    gpuOperator: {enabled: true}
