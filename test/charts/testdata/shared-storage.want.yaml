kind: StorageClass
metadata: {name: shared, annotations: null}
provisioner: cluster.local/nfs-server-provisioner
mountOptions: [vers=4.1]
allowVolumeExpansion: null
---
kind: PersistentVolumeClaim
metadata: {name: shared-storage, namespace: shared-storage}
spec: {resources: {requests: {storage: 200Gi}}}
---
kind: StatefulSet
metadata: {name: nfs-server-provisioner, namespace: shared-storage}
spec:
  volumeClaimTemplates: null
  template:
    spec:
      priorityClassName: system-cluster-critical
      containers: [{args: [-provisioner=cluster.local/nfs-server-provisioner, -device-based-fsids=false], resources: {requests: {memory: 256Mi}}}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: shared-storage}}]
---
{kind: PersistentVolumeClaim, metadata: {name: shared-files, namespace: ml-stack}, spec: {storageClassName: shared, accessModes: [ReadWriteMany]}}
---
{kind: PersistentVolumeClaim, metadata: {name: airflow-logs}, spec: {storageClassName: shared, accessModes: [ReadWriteMany]}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {pod_template_file.yaml: "~claimName: shared-files"}}
---
{kind: ConfigMap, metadata: {name: airflow-config}, data: {pod_template_file.yaml: "~mountPath: /shared"}}
---
kind: Secret
metadata: {name: hub}
data:
  values.yaml:
    singleuser:
      storage:
        extraVolumes: [{name: trust-bundle}, {name: shared-files, persistentVolumeClaim: {claimName: shared-files}}]
        extraVolumeMounts: [{name: trust-bundle}, {name: shared-files, mountPath: /shared}]
