# error holds: externalS3 existingSecretName
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: ml
spec:
  clusterRef: {name: shop}
  mlBaseDomain: ml.example.com
  kserve:
    enabled: true
    externalS3: {enabled: true, host: s3.example.com, bucket: models}
