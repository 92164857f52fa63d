# Kamaji's schema demands the certificates. The stand-in keeps its own, so these are filler.
apiVersion: kamaji.clastix.io/v1alpha1
kind: DataStore
metadata: {name: default}
spec:
  driver: etcd
  endpoints: [%q]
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
