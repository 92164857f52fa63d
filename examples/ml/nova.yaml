# Nova's kinds, from configuration-skerry-nova. Without clusterRef they install
# into the host, which needs allowHostAddons in the Catalog.
apiVersion: apps.nova-platform.io/v1alpha1
kind: MLCluster
metadata:
  name: ml
spec:
  mlBaseDomain: ml.example.com
  jupyterHub: {enabled: true}
  postgreSQL: {enabled: true}
---
apiVersion: apps.nova-platform.io/v1alpha1
kind: MLInfrastructure
metadata:
  name: gpus
spec: {}
