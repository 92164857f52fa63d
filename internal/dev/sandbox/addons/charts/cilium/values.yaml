# The values of Cilium's chart that its stand-in reads, with their defaults.
k8sServiceHost: ""
k8sServicePort: ""
kubeProxyReplacement: false
tunnelPort: 0
ipam:
  operator:
    clusterPoolIPv4PodCIDRList: [10.0.0.0/8]
