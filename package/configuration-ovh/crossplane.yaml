apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-skerry-ovh
  annotations:
    friendly-name.meta.crossplane.io: Skerry on OVHcloud
    meta.crossplane.io/description: Runs a KubernetesCluster on OVHcloud's Managed Kubernetes.
spec:
  crossplane:
    version: ">=v2.4.0"
  dependsOn:
    - package: configuration-skerry
    - package: function-skerry-ovh
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.upbound.io/edixos/provider-ovh
      version: ">=v2.13.2"
