# A Charmed Kubernetes bundle and an overlay. Try: skerry import examples/juju/bundle.yaml
name: research
applications:
  kubernetes-control-plane:
    charm: ch:kubernetes-control-plane
    num_units: 3
    constraints: cores=2 mem=8G root-disk=16G
    options:
      channel: 1.33/stable
  kubernetes-worker:
    charm: ch:kubernetes-worker
    num_units: 2
    expose: true
    constraints: cores=4 mem=16G root-disk=64G tags=ssd
    cloudinit-userdata: |
      preruncmd:
        - sysctl -w vm.max_map_count=262144
  etcd: {charm: etcd, num_units: 3}
  easyrsa: {charm: easyrsa, num_units: 1}
  calico: {charm: calico}
  ceph-csi: {charm: ceph-csi}
relations:
  - [etcd:db, kubernetes-control-plane:etcd]
  - [ceph-csi:kubernetes, kubernetes-control-plane:juju-info]
---
applications:
  batch:
    charm: kubernetes-worker
    num_units: 1
    constraints: cores=16 mem=64G
    options:
      labels: workload=batch
