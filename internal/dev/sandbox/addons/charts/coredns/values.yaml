# The values of CoreDNS's chart that this one reads. The defaults are that
# chart's, but for the lameduck period, which would slow down every drain.
replicaCount: 1
k8sAppLabelOverride: ""
priorityClassName: ""
service: {name: "", clusterIP: ""}
podAnnotations: {}
podLabels: {}
affinity: {}
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: 100m, memory: 128Mi}
servers:
  - zones: [{zone: .}]
    port: 53
    plugins:
      - {name: errors}
      - {name: health, configBlock: lameduck 2s}
      - {name: ready}
      - name: kubernetes
        parameters: cluster.local in-addr.arpa ip6.arpa
        configBlock: "pods insecure\nfallthrough in-addr.arpa ip6.arpa\nttl 30"
      - {name: prometheus, parameters: "0.0.0.0:9153"}
      - {name: forward, parameters: . /etc/resolv.conf}
      - {name: cache, parameters: 30}
      - {name: loop}
      - {name: reload}
      - {name: loadbalance}
