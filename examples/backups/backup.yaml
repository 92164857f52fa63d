# Backs up a cluster's objects and volumes now, and tries the backup in a scratch control plane.
apiVersion: skerry.dev/v1alpha1
kind: ClusterBackup
metadata:
  name: before-upgrade
spec:
  clusterRef: {name: minimal}
  rehearse: true
