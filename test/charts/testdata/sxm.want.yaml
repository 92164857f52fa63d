kind: ClusterPolicy
spec:
  driver: {enabled: true, kernelModuleConfig: {name: gpu-driver-parameters}}
  migManager: {enabled: true, config: {default: all-disabled}, env: [{name: WITH_REBOOT, value: "true"}]}
---
kind: ConfigMap
metadata: {name: gpu-driver-parameters, namespace: gpu-operator}
data: {nvidia.conf: "NVreg_NvLinkDisable=1\n"}
---
{kind: ConfigMap, metadata: {name: cilium-config}, data: {tunnel-port: "18472"}}
