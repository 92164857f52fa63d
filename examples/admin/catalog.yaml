# A site's choices. Whatever it leaves out keeps its built-in default.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata:
  name: default
spec:
  baseDomain: k8s.example.com
  defaultVersion: v1.36
  versions:
    v1.30: {disabled: true}
  instanceTypes:
    c1.large: {cpu: 8, memory: 8Gi}
  gpus:
    nvidia.com/AD102GL_L40S:
      defaultLimit: 2
      limits: {research: 8}
  ingress:
    gateway: {name: public, namespace: gateway}
