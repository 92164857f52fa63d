# Every addon with nothing but enabled, at a site that has set nothing.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec: {}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: shop}
spec:
  addons:
    certManager: {enabled: true}
    fluxcd: {enabled: true}
    gatewayAPI: {enabled: true}
    gpuOperator: {enabled: true}
    ingressNginx: {enabled: true}
    monitoringAgents: {enabled: true}
    velero: {enabled: true}
