# error holds: host scheme
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  host: https://k8s.example.com
