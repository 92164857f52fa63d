# The demo's second team, which is guaranteed all the GPUs. Its node is simulated, to be quick.
apiVersion: v1
kind: Namespace
metadata:
  name: research
  annotations: {sandbox.skerry.dev/machine: simulated}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: lab, namespace: research}
spec:
  nodeGroups:
    workers: {minReplicas: 1}
    gpu:
      gpus: [&l40s {name: nvidia.com/AD102GL_L40S}, *l40s, *l40s, *l40s, *l40s, *l40s, *l40s, *l40s]
  addons:
    gpuOperator: {enabled: true}
