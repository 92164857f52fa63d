kind: Secret
metadata: {name: hub}
data:
  values.yaml:
    cull: {timeout: 123}
    hub:
      config:
        JupyterHub: {authenticator_class: shared-password}
        SharedPasswordAuthenticator: {admin_password: from-a-secret, user_password: from-a-secret, admin_users: [admin]}
      db: {type: postgres, url: "postgresql+psycopg2://postgresql-rw.ml-stack.svc:5432/jupyterhub", upgrade: true}
    singleuser:
      nodeSelector: {pool: hub}
      extraTolerations: [{key: hub}]
      storage: {dynamic: {storageClass: homes}, extraVolumes: [{configMap: {name: trust-bundle}}]}
      extraEnv:
        MLFLOW_TRACKING_URI: http://mlflow.ml-stack.svc
        MLFLOW_TRACKING_PASSWORD: {valueFrom: {secretKeyRef: {name: mlflow-login}}}
        AWS_ENDPOINT_URL_S3: http://minio.ml-stack.svc:9000
        AWS_SECRET_ACCESS_KEY: {valueFrom: {secretKeyRef: {name: jupyterhub-s3}}}
        KSERVE_STORAGE_URI: s3://models
        SSL_CERT_FILE: /etc/skerry/trust/cabundle.crt
      profileList:
        - {display_name: Small, default: true}
        - display_name: "GPU: {{ large }}"
          description: Two of them
          default: false
          kubespawner_override:
            storage_capacity: 7Gi
            image: registry.example.com/notebook:1
            cpu_limit: 1.5
            mem_limit: 8589934592
            extra_resource_limits: {nvidia.com/gpu: 2}
            tolerations: [{key: hub}, {key: nvidia.com/gpu}]
---
kind: Deployment
metadata: {name: hub}
spec:
  template:
    spec:
      containers:
        - env: [{name: PGPASSWORD, valueFrom: {secretKeyRef: {name: jupyterhub-database}}}, {name: SSL_CERT_FILE}]
          volumeMounts: [{name: trust-bundle}]
---
kind: NetworkPolicy
metadata: {name: singleuser}
spec:
  egress:
    - to:
        - podSelector: {matchExpressions: [{key: app.kubernetes.io/name, values: [mlflow]}]}
        - podSelector: {matchExpressions: [{key: app, values: [minio]}]}
---
{kind: Service, spec: {type: LoadBalancer}, absent: true}
---
{kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: jupyterhub.ml.example.com}]}}
---
{kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: airflow.ml.example.com}]}}
---
{kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: mlflow.ml.example.com}]}}
---
{kind: Ingress, spec: {ingressClassName: nginx, rules: [{host: minio.ml.example.com}]}}
---
{kind: Ingress, metadata: {annotations: {nginx.ingress.kubernetes.io/force-ssl-redirect: null}}, absent: true}
---
kind: PersistentVolumeClaim
metadata: {name: airflow-logs}
spec: {storageClassName: common-class, accessModes: [ReadWriteMany], resources: {requests: {storage: 5G}}}
---
kind: Deployment
metadata: {name: airflow-scheduler}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - volumeMounts: [{name: trust-bundle}]
          env:
            - {name: AIRFLOW__DATABASE__SQL_ALCHEMY_CONN, valueFrom: {secretKeyRef: {name: airflow-database}}}
            - {name: AIRFLOW__CORE__FERNET_KEY, valueFrom: {secretKeyRef: {name: airflow-keys}}}
            - {name: AIRFLOW__API__SECRET_KEY, valueFrom: {secretKeyRef: {name: airflow-keys}}}
            - {name: AIRFLOW__API_AUTH__JWT_SECRET, valueFrom: {secretKeyRef: {name: airflow-keys}}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {pod_template_file.yaml: "~pool: common", airflow.cfg: "~remote_logging = False"}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {pod_template_file.yaml: ~MLFLOW_TRACKING_URI}}
---
kind: Job
metadata: {name: airflow-create-user, annotations: {helm.sh/hook: null, skerry.dev/rerun: "true"}}
spec:
  ttlSecondsAfterFinished: null
  template: {spec: {containers: [{args: [~$ADMIN_PASSWORD], env: [{name: ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: airflow-login}}}]}]}}
---
kind: Job
metadata: {name: airflow-run-airflow-migrations, annotations: {helm.sh/hook: null, skerry.dev/rerun: "true"}}
spec: {template: {metadata: {annotations: {skerry.dev/database: "postgresql-rw.ml-stack.svc:5432/airflow"}}}}
---
kind: Job
metadata: {name: airflow-create-user}
spec: {template: {metadata: {annotations: {skerry.dev/database: "postgresql-rw.ml-stack.svc:5432/airflow"}}}}
---
kind: Deployment
metadata: {name: mlflow}
spec: {template: {spec: {containers: [{env: [{name: PYTHONPATH, value: /etc/skerry/mlflow}], volumeMounts: [{name: mlflow-plugin, mountPath: /etc/skerry/mlflow}]}]}}}
---
{kind: Cluster, spec: {imageName: "ghcr.io/cloudnative-pg/postgresql:16.16-system-trixie", resources: {requests: {cpu: 250m, memory: 512Mi}}}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {pod_template_file.yaml: "~memory: 512Mi"}}
---
{kind: StatefulSet, metadata: {name: airflow-triggerer}, absent: true}
---
kind: Deployment
metadata: {name: mlflow}
spec:
  replicas: 3
  template:
    metadata: {labels: {app.kubernetes.io/name: mlflow}}
    spec:
      initContainers: [{env: [{name: ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: mlflow-login}}}]}]
      containers:
        - args: [--app-name=basic-auth, "--artifacts-destination=s3://mlflow/", "--backend-store-uri=postgresql+psycopg2://"]
          volumeMounts: [{name: trust-bundle}]
          env:
            - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: mlflow-database, key: password}}}
            - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: mlflow-s3}}}
            - {name: MLFLOW_S3_ENDPOINT_URL, value: "http://minio.ml-stack.svc:9000"}
---
kind: ConfigMap
metadata: {name: mlflow-env-configmap}
data: {PGHOST: postgresql-rw.ml-stack.svc, PGDATABASE: mlflow, MLFLOW_LOGGING_LEVEL: DEBUG, MLFLOW_SERVER_ALLOWED_HOSTS: ~mlflow.ml-stack.svc}
---
{kind: ConfigMap, metadata: {name: mlflow-auth-ini-template}, data: {auth_template.ini: "~@postgresql-rw.ml-stack.svc:5432/mlflow_auth"}}
---
{kind: Service, metadata: {name: mlflow, namespace: ml-stack}, spec: {ports: [{port: 80}]}}
---
{kind: Deployment, metadata: {name: kuberay-operator}, spec: {replicas: 2}}
---
kind: ConfigMap
metadata: {name: inferenceservice-config, namespace: kserve}
data:
  deploy: '~"defaultDeploymentMode": "Standard"'
  credentials: '~"s3Endpoint": "minio.ml-stack.svc:9000"'
  ingress: '~"ingressDomain"  : "models.ml.example.com"'
  storageInitializer: '~"caBundleConfigMapName": "trust-bundle"'
---
{kind: ConfigMap, metadata: {name: inferenceservice-config}, data: {credentials: '~"s3UseHttps": "0"', ingress: '~"nginx"'}}
---
{kind: Deployment, metadata: {name: kserve-controller-manager}, spec: {template: {spec: {containers: [{imagePullPolicy: Never}]}}}}
---
{kind: ClusterServingRuntime, metadata: {name: kserve-mlserver}}
---
{kind: ServiceAccount, metadata: {name: models}, secrets: [{name: kserve-s3}]}
---
kind: Cluster
metadata: {name: postgresql, namespace: ml-stack}
spec:
  instances: 3
  logLevel: debug
  enableSuperuserAccess: false
  storage: {size: 11Gi, storageClass: common-class}
  affinity: {nodeSelector: {pool: database}, tolerations: [{key: database}], topologyKey: kubernetes.io/hostname}
  managed: {roles: [{name: jupyterhub, login: true}, {name: airflow, login: true}, {name: mlflow, login: true}]}
---
{kind: Database, spec: {name: jupyterhub, owner: jupyterhub, databaseReclaimPolicy: retain}}
---
{kind: Database, spec: {name: airflow, owner: airflow}}
---
{kind: Database, spec: {name: mlflow, owner: mlflow}}
---
{kind: Database, spec: {name: mlflow_auth, owner: mlflow}}
---
kind: StatefulSet
metadata: {name: minio}
spec:
  replicas: 2
  volumeClaimTemplates: [{metadata: {name: export-2}, spec: {storageClassName: drives, resources: {requests: {storage: 13Gi}}}}]
  template:
    metadata: {labels: {app: minio}}
    spec:
      containers:
        - image: "~pgsty/silo:"
          resources: {requests: {memory: 3Gi}}
          volumeMounts: [{name: trust-bundle}]
          env: [{name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: minio-login}}}, {name: SSL_CERT_FILE}]
---
{kind: Job, metadata: {name: minio-post-job}, spec: {template: {spec: {containers: [{name: minio-make-user, image: "~pgsty/mc:"}]}}}}
---
{kind: Service, metadata: {name: minio, namespace: ml-stack}, spec: {ports: [{port: 9000}]}}
---
{kind: ConfigMap, metadata: {name: minio}, data: {initialize: '~createBucket models "none" false', add-user: ~createUser kserve}}
---
kind: ClusterPolicy
spec:
  mig: {strategy: mixed}
  migManager: {enabled: true, config: {name: profiles}}
  devicePlugin: {config: {name: slices, default: any}}
