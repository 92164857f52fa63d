# What `make demo` applies: two workers, and a GPU group that waits at zero.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: demo
spec:
  nodeGroups:
    workers:
      minReplicas: 1
    data:
      minReplicas: 1
    gpu:
      maxReplicas: 2
      gpus:
        - name: nvidia.com/AD102GL_L40S
      scaleDownAfter: 2s
  addons:
    gpuOperator: {enabled: true}
