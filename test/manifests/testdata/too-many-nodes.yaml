# error holds: maxReplicas 1000
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {maxReplicas: 1001}
