# error holds: workers.ephemeralStorage unit
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  nodeGroups:
    workers: {ephemeralStorage: 20}
