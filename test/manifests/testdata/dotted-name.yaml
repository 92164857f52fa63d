# error holds: metadata.name dots
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web.prod
spec: {}
