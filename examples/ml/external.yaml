# MLflow and Airflow on a database, a bucket and a repository that already exist.
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata:
  name: pipelines
  namespace: team-a
spec:
  clusterRef: {name: production}
  mlBaseDomain: ml.example.com
  mlFlow:
    enabled: true
    replicas: 2
    externalDatabase:
      enabled: true
      host: postgres.example.com
      database: mlflow
      userDatabase: mlflow_auth
      # A Secret in team-a with the keys username and password.
      existingSecretName: team.mlflow-database
    externalS3:
      enabled: true
      host: s3.example.com
      bucket: experiments
      existingSecretName: team.experiments-bucket
  airFlow:
    enabled: true
    externalDatabase:
      enabled: true
      host: postgres.example.com
      database: airflow
      existingSecretName: team.airflow-database
    externalGit:
      enabled: true
      repo: https://git.example.com/team-a/dags.git
      branch: main
      starVaultUserSecretPath: nova-secrets/data/credentials/external-integrations/team-a/git#username
      starVaultPassSecretPath: nova-secrets/data/credentials/external-integrations/team-a/git#token
