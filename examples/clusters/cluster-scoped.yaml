# An admin's cluster, which the team in its namespace cannot edit.
apiVersion: skerry.dev/v1alpha1
kind: XKubernetesCluster
metadata:
  name: shared-ci
spec:
  targetNamespace: default
  nodeGroups:
    runners: {minReplicas: 1, instanceType: s1.large}
