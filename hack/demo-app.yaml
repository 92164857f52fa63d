# The application of `make demo`, and of the end-to-end test that repeats it: a web
# server that adds a line to a file on its volume each time that it starts.
apiVersion: v1
kind: Service
metadata: {name: notes, namespace: default}
spec:
  selector: {app: notes}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: notes, namespace: default}
spec:
  serviceName: notes
  selector: {matchLabels: {app: notes}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata: {labels: {app: notes}}
    spec:
      nodeSelector: {skerry.dev/node-group: data}
      terminationGracePeriodSeconds: 1
      containers:
        - name: notes
          image: busybox:stable
          command: [sh, -c, 'echo "written on $NODE" >>/data/index.html && exec httpd -f -v -p 8080 -h /data']
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          volumeMounts: [{name: data, mountPath: /data}]
