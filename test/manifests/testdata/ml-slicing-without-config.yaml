# error holds: timeSlicing configRef
apiVersion: skerry.dev/v1alpha1
kind: MLInfrastructure
metadata:
  name: ml
spec:
  clusterRef: {name: shop}
  nvidiaGpuOperator:
    timeSlicing: {enabled: true}
