# error holds: spec Required
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
