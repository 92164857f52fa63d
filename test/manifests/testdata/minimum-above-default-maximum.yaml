# error holds: minReplicas maxReplicas
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {minReplicas: 11}
