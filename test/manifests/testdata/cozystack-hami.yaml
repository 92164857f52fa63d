# error holds: spec.addons.hami timeSlicing
apiVersion: apps.cozystack.io/v1alpha1
kind: Kubernetes
metadata: {name: mill}
spec:
  addons:
    hami: {enabled: true}
