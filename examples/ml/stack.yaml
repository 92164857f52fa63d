# A cluster with a GPU group that scales to zero, and the whole ML stack on it.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: research
spec:
  nodeGroups:
    general:
      minReplicas: 1
      maxReplicas: 4
      instanceType: u1.xlarge
      ephemeralStorage: 60Gi
      roles: [ingress-nginx]
    gpu:
      maxReplicas: 2
      instanceType: u1.2xlarge
      ephemeralStorage: 100Gi
      gpus:
        - name: nvidia.com/AD102GL_L40S
      taints:
        - {key: nvidia.com/gpu, effect: NoSchedule}
  addons:
    gpuOperator: {enabled: true}
---
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: research
spec:
  clusterRef: {name: research}
  mlBaseDomain: ml.example.com
  jupyterHub:
    enabled: true
    notebookProfileList:
      - {displayName: Small, default: true, cpu: 1, memory: 2Gi}
      - displayName: GPU
        description: One L40S. The first start waits for a node.
        cpu: 4
        memory: 16Gi
        gpus: 1
        storageSize: 50Gi
  airFlow: {enabled: true}
  mlFlow: {enabled: true}
  kubeRay: {enabled: true}
  kserve: {enabled: true}
  postgreSQL: {enabled: true}
  minIO: {enabled: true, driveSize: 100Gi}
