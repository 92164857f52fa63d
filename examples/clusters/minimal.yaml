# Every field has a default: one group, md0, that grows from zero nodes to ten.
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata:
  name: minimal
spec: {}
