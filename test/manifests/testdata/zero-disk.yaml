# error holds: ephemeralStorage above zero
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {ephemeralStorage: 0Gi}
