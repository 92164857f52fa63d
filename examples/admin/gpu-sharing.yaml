# Two teams share a host's L40S, and one of them has more for a week.
apiVersion: infra.skerry.dev/v1alpha1
kind: Catalog
metadata:
  name: default
spec:
  gpus:
    nvidia.com/AD102GL_L40S:
      guarantees: {research: 8, serving: 4}
      reclaim: {notice: 5m, minRuntime: 15m}
      keepWarm: 1h
  nodes:
    maxScaleDownAfter: 30m
---
apiVersion: infra.skerry.dev/v1alpha1
kind: GPUReservation
metadata:
  name: paper-deadline
spec:
  namespace: research
  model: nvidia.com/AD102GL_L40S
  count: 4
  start: "2027-05-10T06:00:00Z"
  end: "2027-05-17T18:00:00Z"
