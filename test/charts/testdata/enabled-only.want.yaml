kind: ConfigMap
metadata: {name: cilium-config}
data: {kube-proxy-replacement: "true", ipam: kubernetes, enable-gateway-api: "true", tunnel-port: "18472"}
---
kind: DaemonSet
metadata: {name: cilium}
spec:
  template:
    spec:
      containers:
        - env: [{name: KUBERNETES_SERVICE_HOST, value: 192.0.2.1}, {name: KUBERNETES_SERVICE_PORT, value: "6443"}]
---
{kind: Deployment, metadata: {name: cilium-operator}, spec: {replicas: 1}}
---
{kind: CustomResourceDefinition, metadata: {name: httproutes.gateway.networking.k8s.io}}
---
{kind: GatewayClass, metadata: {name: cilium}}
---
{kind: Service, metadata: {name: kube-dns}, spec: {clusterIP: 10.95.0.10, selector: {k8s-app: kube-dns}}}
---
{kind: Deployment, metadata: {name: coredns}, spec: {replicas: 2, template: {spec: {priorityClassName: system-cluster-critical}}}}
---
{kind: Deployment, metadata: {name: metrics-server}, spec: {template: {spec: {containers: [{args: [--kubelet-insecure-tls]}]}}}}
---
{kind: Deployment, metadata: {name: vertical-pod-autoscaler-recommender}, spec: {replicas: 1}}
---
# Any budget for a lone pod would block drains.
{kind: PodDisruptionBudget, metadata: {namespace: kube-system}, absent: true}
---
{kind: StorageClass, metadata: {name: replicated}, provisioner: csi.kubevirt.io, parameters: {infraStorageClassName: replicated}}
---
{kind: CustomResourceDefinition, metadata: {name: certificates.cert-manager.io}}
---
{kind: CustomResourceDefinition, metadata: {name: helmreleases.helm.toolkit.fluxcd.io}}
---
kind: DaemonSet
metadata: {name: ingress-nginx-controller}
spec:
  template:
    spec:
      nodeSelector: {node-role.kubernetes.io/ingress-nginx: ""}
      containers: [{ports: [{hostPort: 80}, {hostPort: 443}]}]
---
{kind: Service, metadata: {name: ingress-nginx-controller}, spec: {type: ClusterIP}}
---
{kind: IngressClass, metadata: {name: nginx, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}
---
# Its pending pod wakes the default group.
kind: Deployment
metadata: {name: ingress-nginx-defaultbackend}
spec: {template: {spec: {nodeSelector: {node-role.kubernetes.io/ingress-nginx: ""}}}}
---
kind: ClusterPolicy
spec:
  driver: {enabled: true, kernelModuleConfig: {name: ""}}
  daemonsets: {tolerations: [{operator: Exists, key: null}]}
  migManager: {enabled: true, env: [{name: WITH_REBOOT, value: "true"}]}
---
kind: DaemonSet
metadata: {name: gpu-operator-node-feature-discovery-worker}
spec: {template: {spec: {tolerations: [{operator: Exists, key: null}]}}}
---
{kind: Deployment, metadata: {name: kube-state-metrics}}
---
{kind: DaemonSet, metadata: {name: prometheus-node-exporter}}
---
{kind: Deployment, metadata: {name: velero}}
---
{kind: BackupStorageLocation, absent: true}
---
{kind: VolumeSnapshotLocation, absent: true}
