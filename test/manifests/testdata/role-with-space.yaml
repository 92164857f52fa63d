# error holds: roles[0] lower-case
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {roles: [Edge Nodes]}
