# error holds: spec.controlPlane.replica
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: web
spec:
  controlPlane: {replica: 3}
