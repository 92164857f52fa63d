kind: ConfigMap
metadata: {name: cilium-config}
data: {ipam: cluster-pool, cluster-pool-ipv4-cidr: 10.100.0.0/16, enable-gateway-api: null}
---
{kind: Service, metadata: {name: kube-dns}, spec: {clusterIP: 10.101.0.10}}
---
{kind: Deployment, metadata: {name: coredns}, spec: {replicas: 3}}
---
{kind: Service, metadata: {name: ingress-nginx-controller}, spec: {type: LoadBalancer}}
---
{kind: ConfigMap, metadata: {name: ingress-nginx-controller}, data: {use-gzip: "true"}}
---
kind: ClusterPolicy
spec:
  validator: {repository: mirror.example.com/all/nvidia}
  driver: {repository: mirror.example.com/all/nvidia, manager: {repository: mirror.example.com/all/nvidia/cloud-native}}
  toolkit: {repository: mirror.example.com/all/nvidia/k8s}
  devicePlugin: {repository: mirror.example.com/all/nvidia}
  dcgmExporter: {repository: mirror.example.com/all/nvidia/k8s}
  gfd: {repository: mirror.example.com/all/nvidia}
  migManager: {repository: mirror.example.com/all/nvidia/cloud-native}
---
{kind: Deployment, metadata: {name: kube-state-metrics}, spec: {replicas: 2}}
---
kind: Deployment
metadata: {name: victoria-metrics-agent}
spec: {template: {spec: {containers: [{args: ["--remoteWrite.url=https://metrics.example.com/team/write"]}]}}}
---
{kind: ConfigMap, metadata: {name: victoria-metrics-agent-config}, data: {scrape.yml: "~tenant: team"}}
---
kind: DaemonSet
metadata: {name: victoria-logs-collector}
spec: {template: {spec: {containers: [{args: ["~--remoteWrite.url=https://logs.example.com/team", '~"tenant":"team"']}]}}}
---
kind: BackupStorageLocation
spec:
  provider: aws
  default: true
  objectStorage: {bucket: backups-team, prefix: team/shop}
  config: {region: north, s3Url: "https://s3.example.com", s3ForcePathStyle: "true", checksumAlgorithm: ""}
---
kind: Deployment
metadata: {name: velero}
spec:
  template:
    spec:
      containers: [{env: [{name: SSL_CERT_FILE, value: /etc/skerry/trust/ca.crt}], volumeMounts: [{name: trust-bundle, mountPath: /etc/skerry/trust}]}]
      volumes: [{name: trust-bundle, configMap: {name: trust-bundle}}]
---
kind: DaemonSet
metadata: {name: node-agent}
spec:
  template:
    spec:
      containers: [{env: [{name: SSL_CERT_FILE, value: /etc/skerry/trust/ca.crt}], volumeMounts: [{name: trust-bundle, mountPath: /etc/skerry/trust}]}]
      volumes: [{name: trust-bundle, configMap: {name: trust-bundle}}]
---
kind: Deployment
metadata: {name: velero}
spec:
  template:
    spec:
      initContainers: [{image: ~velero-plugin-for-aws}]
      containers: [{args: [--default-volumes-to-fs-backup]}]
      volumes: [{secret: {secretName: velero-credentials}}]
---
{kind: DaemonSet, metadata: {name: node-agent}}
