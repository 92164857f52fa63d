# Every field of the built-in stack, each with a value of its own.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec: {}
---
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: ml}
spec:
  clusterRef: {name: shop}
  mlBaseDomain: ml.example.com
  storageClass: common-class
  nodeSelector: {pool: common}
  tolerations: [{key: common, operator: Exists}]
  jupyterHub:
    enabled: true
    storageClass: homes
    nodeSelector: {pool: hub}
    tolerations: [{key: hub, operator: Exists}]
    valuesOverride: {jupyterhub: {cull: {timeout: 123}}}
    notebookProfileList:
      - {displayName: Small, default: true}
      - displayName: "GPU: {{ large }}"
        description: Two of them
        storageSize: 7Gi
        image: registry.example.com/notebook:1
        cpu: 1500m
        memory: 8Gi
        gpus: 2
  airFlow:
    enabled: true
    logVolumeSize: 5G
    valuesOverride: {scheduler: {replicas: 2}}
  mlFlow:
    enabled: true
    replicas: 3
    nodeSelector: {pool: tracking}
    tolerations: [{key: tracking, operator: Exists}]
    valuesOverride: {log: {level: debug}}
  kubeRay:
    enabled: true
    valuesOverride: {replicas: 2}
  kserve:
    enabled: true
    nodeSelector: {pool: serving}
    tolerations: [{key: serving, operator: Exists}]
    valuesOverride: {kserve: {controller: {imagePullPolicy: Never}}}
  postgreSQL:
    enabled: true
    volumeSize: 11Gi
    ha: {enabled: true}
    nodeSelector: {pool: database}
    tolerations: [{key: database, operator: Exists}]
    valuesOverride: {cluster: {logLevel: debug}}
  minIO:
    enabled: true
    nodeCount: 2
    driveCount: 3
    driveSize: 13Gi
    storageClass: drives
    nodeSelector: {pool: store}
    tolerations: [{key: store, operator: Exists}]
    valuesOverride: {resources: {requests: {memory: 3Gi}}}
---
apiVersion: skerry.dev/v1alpha1
kind: MLInfrastructure
metadata: {name: ml}
spec:
  clusterRef: {name: shop}
  nvidiaGpuOperator:
    mig: {enabled: true, strategy: mixed, configRef: profiles}
    timeSlicing: {enabled: true, configRef: slices}
