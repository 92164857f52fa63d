# error holds: workers.resources.memory scheduler.resources.memory unit
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  controlPlane:
    scheduler: {resources: {memory: 512m}}
  nodeGroups:
    workers: {resources: {memory: 4096m}}
