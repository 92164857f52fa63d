# error holds: nodeGroups lower-case
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    GPU_workers: {}
