# error holds: targetNamespace
apiVersion: skerry.dev/v1alpha1
kind: XKubernetesCluster
metadata:
  name: web
spec: {}
