# Every external backend, through Secrets and through Vault, behind a mirror.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata: {name: default}
spec:
  mirror: {images: mirror.example.com}
  ml: {vault: {server: "https://vault.example.com"}}
---
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: ml}
spec:
  clusterRef: {name: shop}
  mlBaseDomain: ml.example.com
  nodeSelector: {pool: common}
  jupyterHub:
    enabled: true
    externalDatabase: {enabled: true, host: hub-db.example.com, port: 5001, database: hub, existingSecretName: hub}
  airFlow:
    enabled: true
    logVolumeSize: 5G
    externalDatabase: {enabled: true, host: dags-db.example.com, port: 5002, database: dags, existingSecretName: dags}
    externalGit:
      enabled: true
      repo: https://git.example.com/dags.git
      branch: release/1
      starVaultUserSecretPath: nova-secrets/data/credentials/external-integrations/team/git#user
      starVaultPassSecretPath: nova-secrets/data/credentials/external-integrations/team/git#token
  mlFlow:
    enabled: true
    externalDatabase:
      enabled: true
      host: runs-db.example.com
      port: 5003
      database: runs
      userDatabase: people
      starVaultUserSecretPath: nova-secrets/data/credentials/external-integrations/team#user
      starVaultPassSecretPath: nova-secrets/data/credentials/external-integrations/team#pass
    externalS3: {enabled: true, host: s3.store.svc, port: 9443, bucket: artifacts, bucketRegion: north-1, existingSecretName: artifacts}
  kserve:
    enabled: true
    externalS3: {enabled: true, host: models.example.com, bucket: weights, bucketRegion: south-2, existingSecretName: weights}
