# error holds: memory
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {resources: {memory: "1e999999999"}}
