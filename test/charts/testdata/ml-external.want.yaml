kind: Secret
metadata: {name: hub}
data:
  values.yaml:
    hub: {db: {url: "postgresql+psycopg2://hub-db.example.com:5001/hub"}}
    singleuser:
      image: {name: mirror.example.com/jupyterhub/k8s-singleuser-sample}
      extraEnv: {AWS_ENDPOINT_URL_S3: "https://s3.store.svc:9443", S3_BUCKET: artifacts, KSERVE_STORAGE_URI: "s3://weights"}
---
{kind: Deployment, metadata: {name: hub}, spec: {template: {spec: {containers: [{env: [{name: PGSSLROOTCERT}]}]}}}}
---
kind: NetworkPolicy
metadata: {name: singleuser}
spec: {egress: [{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: store}}}]}]}
---
kind: Deployment
metadata: {name: airflow-dag-processor}
spec:
  template:
    spec:
      containers:
        - name: git-sync
          volumeMounts: [{name: trust-bundle}]
          env:
            - {name: GITSYNC_REPO, value: "https://git.example.com/dags.git"}
            - {name: GITSYNC_REF, value: release/1}
            - {name: GITSYNC_PASSWORD, valueFrom: {secretKeyRef: {name: airflow-git}}}
            - {name: GIT_SSL_CAINFO}
        - env: [{name: AIRFLOW_CONN_AWS_DEFAULT}, {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: mlflow-s3}}}]
---
# The cluster's own class is not ReadWriteMany.
{kind: PersistentVolumeClaim, absent: true}
---
kind: ConfigMap
metadata: {name: airflow-config}
data: {airflow.cfg: "~remote_base_log_folder = s3://artifacts/airflow-logs", pod_template_file.yaml: ~mirror.example.com/apache/airflow}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {airflow.cfg: ~remote_log_conn_id = aws_default}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {airflow.cfg: ~tests/dags}, absent: true}
---
{kind: ConfigMap, metadata: {name: mlflow-env-configmap}, data: {PGHOST: runs-db.example.com, PGPORT: "5003", PGDATABASE: runs}}
---
{kind: ConfigMap, metadata: {name: mlflow-auth-ini-template}, data: {auth_template.ini: "~@runs-db.example.com:5003/people"}}
---
kind: Deployment
metadata: {name: mlflow}
spec:
  template:
    spec:
      containers:
        - args: ["--artifacts-destination=s3://artifacts/"]
          env: [{name: MLFLOW_S3_ENDPOINT_URL, value: "https://s3.store.svc:9443"}, {name: AWS_DEFAULT_REGION, value: north-1}]
---
{kind: ConfigMap, metadata: {name: inferenceservice-config}, data: {credentials: '~"s3Endpoint": "models.example.com:443"', agent: ~mirror.example.com/kserve/agent}}
---
{kind: ConfigMap, metadata: {name: inferenceservice-config}, data: {credentials: '~"s3Region": "south-2"'}}
---
{kind: ConfigMap, metadata: {name: inferenceservice-config}, data: {credentials: '~"s3UseHttps": "1"'}}
---
{kind: ServiceAccount, metadata: {name: models, annotations: {skerry.dev/storage-uri: "s3://weights"}}}
---
{kind: SecretStore, spec: {provider: {vault: {server: "https://vault.example.com", path: nova-secrets, version: v2}}}}
---
kind: ExternalSecret
metadata: {name: airflow-git-vault}
spec: {data: [{secretKey: password, remoteRef: {key: credentials/external-integrations/team/git, property: token}}]}
---
{kind: CustomResourceDefinition, metadata: {name: externalsecrets.external-secrets.io}}
---
{kind: Deployment, metadata: {name: external-secrets-webhook}, spec: {template: {spec: {nodeSelector: {pool: common}}}}}
---
{kind: Cluster, absent: true}
