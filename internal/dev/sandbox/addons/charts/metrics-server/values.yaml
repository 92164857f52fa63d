# The values of metrics-server's chart that this one reads, with their defaults.
replicas: 1
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
affinity: {}
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
resources:
  requests: {cpu: 100m, memory: 200Mi}
defaultArgs:
  - --cert-dir=/tmp
  - --kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname
  - --kubelet-use-node-status-port
  - --metric-resolution=15s
args: []
tmpVolume: {emptyDir: {}}
