# error holds: clusterRef
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: ml
spec:
  kubeRay: {enabled: true}
