# None of these is needed while Kamaji and KubeVirt run beside Crossplane.
# Managed resources choose one with spec.providerConfigRef; named "default",
# the first would serve every cluster.
apiVersion: infra.m.skerry.dev/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: second-host
  # With labels, a cluster's spec.placement can select it.
  labels: {region: north}
spec:
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: second-host, key: kubeconfig}
---
# For the managed resources of one namespace.
apiVersion: infra.m.skerry.dev/v1alpha1
kind: ProviderConfig
metadata:
  name: own-host
spec:
  credentials:
    source: Secret
    secretRef: {name: own-host, key: kubeconfig}
---
# For cluster-scoped managed resources.
apiVersion: infra.skerry.dev/v1alpha1
kind: ProviderConfig
metadata:
  name: this-host
spec:
  credentials:
    source: InjectedIdentity
