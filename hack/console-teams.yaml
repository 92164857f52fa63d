# What `make console` shows: three teams, their clusters, and an ML stack.
---
apiVersion: v1
kind: Namespace
metadata: {name: vision, annotations: {sandbox.skerry.dev/machine: simulated}}
---
apiVersion: v1
kind: Namespace
metadata: {name: language, annotations: {sandbox.skerry.dev/machine: simulated}}
---
apiVersion: v1
kind: Namespace
metadata: {name: robotics, annotations: {sandbox.skerry.dev/machine: simulated}}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: detection, namespace: vision}
spec:
  nodeGroups:
    general: {minReplicas: 1, maxReplicas: 4, instanceType: u1.large, roles: [ingress-nginx]}
    l40s: {instanceType: u1.2xlarge, gpus: [{name: nvidia.com/AD102GL_L40S}]}
    h100: {instanceType: u1.2xlarge, gpus: [&h100 {name: nvidia.com/GH100_H100_SXM5_80GB}, *h100]}
  addons: {gpuOperator: {enabled: true}}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: pretraining, namespace: language}
spec:
  nodeGroups:
    general: {minReplicas: 1, maxReplicas: 4, instanceType: u1.large, roles: [ingress-nginx]}
    h100: {instanceType: u1.2xlarge, gpus: [&h100 {name: nvidia.com/GH100_H100_SXM5_80GB}, *h100]}
  addons: {gpuOperator: {enabled: true}}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: simulation, namespace: robotics, labels: {ring: canary}}
spec:
  nodeGroups:
    general: {minReplicas: 1, maxReplicas: 4, instanceType: u1.large, roles: [ingress-nginx]}
    l40s: {instanceType: u1.2xlarge, gpus: [{name: nvidia.com/AD102GL_L40S}]}
  addons: {gpuOperator: {enabled: true}}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: evaluation, namespace: language}
spec:
  nodeGroups:
    general: {minReplicas: 1, maxReplicas: 4, instanceType: u1.large, roles: [ingress-nginx]}
  hibernation: {enabled: true}
---
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: planning, namespace: robotics}
spec:
  nodeGroups:
    general: {instanceType: u9.huge} # The Catalog has no such size.
---
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: detection, namespace: vision}
spec:
  clusterRef: {name: detection}
  mlBaseDomain: vision.sandbox.test
  jupyterHub: {enabled: true}
  mlFlow: {enabled: true}
  kubeRay: {enabled: true}
  postgreSQL: {enabled: true}
  minIO: {enabled: true}
