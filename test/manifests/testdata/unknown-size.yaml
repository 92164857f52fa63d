# error holds: u1.huge u1.large
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {instanceType: u1.huge}
