kind: Cluster
spec: {instances: 1, enablePDB: false, imageName: "mirror.example.com/cloudnative-pg/postgresql:16.16-system-trixie", storage: {size: 10Gi, storageClass: null}}
---
kind: Deployment
metadata: {name: cloudnative-pg}
spec: {template: {spec: {containers: [{env: [{name: OPERATOR_IMAGE_NAME, value: ~mirror.example.com/}]}]}}}
---
{kind: Deployment, metadata: {name: minio}, spec: {strategy: {type: Recreate, rollingUpdate: null}, template: {spec: {containers: [{resources: {requests: {cpu: 250m, memory: 1Gi}}}]}}}}
---
{kind: PersistentVolumeClaim, metadata: {name: minio}, spec: {resources: {requests: {storage: 10Gi}}}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {airflow.cfg: "~remote_base_log_folder = s3://airflow/airflow-logs"}}
