# Needs the package configuration-skerry-cozystack.
apiVersion: apps.cozystack.io/v1alpha1
kind: Kubernetes
metadata:
  name: migrated
spec:
  nodeGroups:
    md0:
      minReplicas: 1
      roles: [ingress-nginx]
  addons:
    ingressNginx:
      enabled: true
      valuesOverride:
        ingress-nginx:
          controller: {config: {proxy-body-size: 64m}}
