# A cluster put together by hand, for a Composition of your own.
apiVersion: infra.m.skerry.dev/v1alpha1
kind: ControlPlane
metadata:
  name: lab
  labels: {example.com/cluster: lab}
spec:
  forProvider:
    version: v1.34.4
    network: {podCIDR: 10.243.0.0/16, serviceCIDR: 10.95.0.0/16}
    kubeconfigSecrets:
      - {name: lab-kubeconfig, key: kubeconfig}
---
apiVersion: infra.m.skerry.dev/v1alpha1
kind: NodePool
metadata:
  name: lab-workers
spec:
  forProvider:
    controlPlaneSelector:
      matchLabels: {example.com/cluster: lab}
    minReplicas: 1
    version: v1.34.4
    image: ghcr.io/cozystack/cozystack/ubuntu-container-disk:v1.34-v1.5.4
    size: {cpu: 2, memory: 4Gi}
---
apiVersion: infra.m.skerry.dev/v1alpha1
kind: GPUDevice
metadata:
  name: lab-l40s
spec:
  forProvider:
    model: nvidia.com/AD102GL_L40S
---
apiVersion: infra.m.skerry.dev/v1alpha1
kind: Addon
metadata:
  name: lab-settings
spec:
  forProvider:
    controlPlaneRef: {name: lab}
    releaseName: settings
    namespace: settings
    manifests:
      inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: site}
        data: {region: north}
