# error holds: volumeSize unit
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: web
spec:
  clusterRef: {name: web}
  mlBaseDomain: ml.example.com
  jupyterHub: {enabled: true}
  postgreSQL: {enabled: true, volumeSize: 20}
