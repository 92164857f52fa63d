# Needs the package configuration-skerry-cozystack.
apiVersion: apps.cozystack.io/v1alpha1
kind: Kubernetes
metadata:
  name: migrated
spec:
  controlPlane:
    apiServer: {resourcesPreset: c1.medium}
  nodeGroups:
    md0:
      minReplicas: 1
      diskSize: 40Gi
      roles: [ingress-nginx]
  addons:
    ingressNginx:
      enabled: true
      valuesOverride:
        ingress-nginx:
          controller: {config: {proxy-body-size: 64m}}
