# For tools that expect a Crossplane claim. It runs in the claim's namespace.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesClusterClaim
metadata:
  name: claimed
spec:
  nodeGroups:
    workers: {minReplicas: 1}
