# What a Catalog provides, and overrides in both forms.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec:
  network: {podCIDR: 10.100.0.0/16, serviceCIDR: 10.101.0.0/20}
  mirror: {images: mirror.example.com/all}
  monitoring:
    metricsURL: https://metrics.example.com/{namespace}/write
    logsURL: https://logs.example.com/{namespace}
  backups: {bucket: "backups-{namespace}", endpoint: "https://s3.example.com", region: north, caSecretName: store}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: shop}
spec:
  addons:
    cilium:
      valuesOverride: {cilium: {ipam: {mode: cluster-pool}}}
    coredns:
      valuesOverride: {replicaCount: 3}
    gpuOperator: {enabled: true}
    ingressNginx:
      enabled: true
      exposeMethod: LoadBalancer
      valuesOverride: {ingress-nginx: {controller: {config: {use-gzip: "true"}}}}
    monitoringAgents:
      enabled: true
      valuesOverride: {kube-state-metrics: {replicas: 2}}
    velero: {enabled: true}
