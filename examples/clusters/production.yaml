# Two groups, an ingress controller, and nodes replaced only on Saturday nights.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: storefront
spec:
  version: v1.34
  host: k8s.storefront.example.com
  controlPlane:
    replicas: 3
    apiServer: {resourcesPreset: xlarge}
  nodeGroups:
    edge:
      minReplicas: 2
      maxReplicas: 4
      instanceType: s1.medium
      roles: [ingress-nginx]
    batch:
      maxReplicas: 20
      instanceType: u1.xlarge
      resources: {memory: 24Gi}
      ephemeralStorage: 80Gi
      labels: {example.com/workload: batch}
      taints:
        - {key: example.com/workload, value: batch, effect: NoSchedule}
      rollout: {maxSurge: 2, drainTimeout: 30m}
  addons:
    certManager: {enabled: true}
    ingressNginx:
      enabled: true
      hosts: [storefront.example.com]
  maintenance:
    windows:
      - {cron: "0 2 * * SAT", duration: 4h, timeZone: Europe/Zurich}
  deletionProtection: true
  volumeRetention: Retain
