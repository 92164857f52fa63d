# error holds: version v1.NN
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  version: v1.34.2
