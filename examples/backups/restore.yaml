# Takes a cluster back to a backup. What it holds now is backed up first.
apiVersion: skerry.dev/v1alpha1
kind: ClusterRestore
metadata:
  name: undo-upgrade
spec:
  clusterRef: {name: minimal}
  backup: before-upgrade
