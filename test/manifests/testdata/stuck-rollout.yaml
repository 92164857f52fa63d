# error holds: maxSurge maxUnavailable
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {rollout: {maxSurge: 0}}
