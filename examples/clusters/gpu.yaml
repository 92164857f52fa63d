# The GPU group has no node, and holds no GPU, until a pod asks for one.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: training
spec:
  nodeGroups:
    system:
      minReplicas: 1
      maxReplicas: 2
    l40s:
      maxReplicas: 4
      instanceType: u1.2xlarge
      ephemeralStorage: 200Gi
      gpus:
        - name: nvidia.com/AD102GL_L40S
  addons:
    gpuOperator: {enabled: true}
