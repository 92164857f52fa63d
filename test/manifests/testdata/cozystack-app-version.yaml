# error holds: appVersion
apiVersion: apps.cozystack.io/v1alpha1
kind: Kubernetes
appVersion: 0.24.0
metadata: {name: mill}
spec: {}
