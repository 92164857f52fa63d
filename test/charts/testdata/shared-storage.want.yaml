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
