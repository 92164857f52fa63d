# The team's part: the usual kind, with a selector.
# Try: skerry render examples/ovh/cluster.yaml --catalog examples/ovh/catalog.yaml
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: paris
spec:
  crossplane:
    compositionSelector:
      matchLabels:
        skerry.dev/backend: ovh
  version: v1.34
  nodeGroups:
    web:
      minReplicas: 2
      instanceType: u1.large
      roles: [ingress-nginx]
  addons:
    ingressNginx:
      enabled: true
      exposeMethod: LoadBalancer
