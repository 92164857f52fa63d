# Four pods take turns on each GPU of the cluster named research.
apiVersion: v1
kind: ConfigMap
metadata:
  name: team.time-slicing
data:
  any: |
    version: v1
    sharing:
      timeSlicing:
        resources:
          - {name: nvidia.com/gpu, replicas: 4}
---
apiVersion: skerry.dev/v1alpha1
kind: MLInfrastructure
metadata:
  name: research
spec:
  clusterRef: {name: research}
  nvidiaGpuOperator:
    timeSlicing: {enabled: true, configRef: team.time-slicing}
