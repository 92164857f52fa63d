# error holds: clusterRef.namespace
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: ml
spec:
  clusterRef: {name: shop, namespace: other}
