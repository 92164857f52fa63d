kind: Deployment
metadata: {name: kueue-controller-manager, namespace: kueue-system}
spec: {template: {metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}}}
---
kind: MutatingWebhookConfiguration
webhooks: [{name: mpod.kb.io, failurePolicy: Ignore}, {name: mdeployment.kb.io, failurePolicy: Ignore}, {name: mjob.kb.io, failurePolicy: Fail}]
---
kind: ClusterQueue
spec: {resourceGroups: [{flavors: [{resources: [{name: nvidia.com/gpu, nominalQuota: "6"}]}]}]}
