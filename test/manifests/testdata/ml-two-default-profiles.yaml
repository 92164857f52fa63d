# error holds: notebookProfileList default
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: ml
spec:
  clusterRef: {name: shop}
  mlBaseDomain: ml.example.com
  jupyterHub:
    notebookProfileList: [{displayName: a, default: true}, {displayName: b, default: true}]
