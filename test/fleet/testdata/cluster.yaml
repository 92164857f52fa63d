# The cluster that hack/record-release records. It names no version, so that a
# new default would show.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: shop
spec:
  nodeGroups:
    web:
      minReplicas: 2
      maxReplicas: 4
      roles: [ingress-nginx]
      labels: {example.com/tier: web}
    gpu:
      minReplicas: 1
      maxReplicas: 2
      instanceType: u1.2xlarge
      ephemeralStorage: 100Gi
      gpus:
        - name: nvidia.com/AD102GL_L40S
      taints:
        - {key: nvidia.com/gpu, effect: NoSchedule}
  addons:
    certManager: {enabled: true}
    gpuOperator: {enabled: true}
    ingressNginx:
      enabled: true
      hosts: [shop.example.com]
  applications:
    settings:
      manifests: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {currency: CHF}
