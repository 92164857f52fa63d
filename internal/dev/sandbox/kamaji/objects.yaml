# Kamaji's schema demands TLS for etcd. The sandbox's speaks none, so this is filler.
apiVersion: kamaji.clastix.io/v1alpha1
kind: DataStore
metadata: {name: default}
spec:
  driver: etcd
  endpoints: ["127.0.0.1:2379"]
  tlsConfig:
    certificateAuthority: {certificate: {content: bm9uZQ==}, privateKey: {content: bm9uZQ==}}
    clientCertificate: {certificate: {content: bm9uZQ==}, privateKey: {content: bm9uZQ==}}
---
# The node of every control plane's pods. It has no room for any others.
apiVersion: v1
kind: Node
metadata: {name: sandbox-system}
spec:
  unschedulable: true
  taints: [{key: sandbox.skerry.dev/system, effect: NoSchedule}]
