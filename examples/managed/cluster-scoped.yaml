# The same kinds without a namespace. Their host objects go to targetNamespace.
apiVersion: infra.skerry.dev/v1alpha1
kind: ControlPlane
metadata:
  name: depot
  labels: {example.com/cluster: depot}
spec:
  targetNamespace: default
  forProvider:
    version: v1.34.4
    network: {podCIDR: 10.243.0.0/16, serviceCIDR: 10.95.0.0/16}
    kubeconfigSecrets:
      - {name: depot-kubeconfig, key: kubeconfig}
---
apiVersion: infra.skerry.dev/v1alpha1
kind: NodePool
metadata:
  name: depot-workers
spec:
  targetNamespace: default
  forProvider:
    controlPlaneSelector:
      matchLabels: {example.com/cluster: depot}
    minReplicas: 1
    version: v1.34.4
    image: ghcr.io/cozystack/cozystack/ubuntu-container-disk:v1.34-v1.5.4
    size: {cpu: 2, memory: 4Gi}
---
apiVersion: infra.skerry.dev/v1alpha1
kind: GPUDevice
metadata:
  name: depot-l40s
spec:
  targetNamespace: default
  forProvider:
    model: nvidia.com/AD102GL_L40S
---
apiVersion: infra.skerry.dev/v1alpha1
kind: Addon
metadata:
  name: depot-settings
spec:
  targetNamespace: default
  forProvider:
    controlPlaneRef: {name: depot}
    releaseName: settings
    namespace: settings
    manifests:
      inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: site}
        data: {region: north}
