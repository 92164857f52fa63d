apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: skerry-ovh
spec:
  activate:
    - privatenetworks.network.ovh.m.edixos.io
    - subnets.network.ovh.m.edixos.io
    - clusters.kube.ovh.m.edixos.io
    - nodepools.kube.ovh.m.edixos.io
