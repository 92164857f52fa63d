# An admin's kinds reach a cluster in any namespace. They read the ConfigMaps and
# Secrets that they name from the Catalog's ml.sourceNamespace.
apiVersion: skerry.dev/v1alpha1
kind: XMLCluster
metadata:
  name: team-a-tracking
spec:
  clusterRef: {name: production, namespace: team-a}
  mlBaseDomain: team-a.ml.example.com
  mlFlow: {enabled: true}
  postgreSQL: {enabled: true, ha: {enabled: true}}
  minIO: {enabled: true, nodeCount: 4, driveSize: 50Gi}
---
apiVersion: skerry.dev/v1alpha1
kind: XMLInfrastructure
metadata:
  name: team-a-gpus
spec:
  clusterRef: {name: production, namespace: team-a}
  nvidiaGpuOperator:
    mig: {enabled: true, strategy: mixed, configRef: mig-profiles}
