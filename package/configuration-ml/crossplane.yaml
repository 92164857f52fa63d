apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-skerry-ml
  annotations:
    friendly-name.meta.crossplane.io: Skerry ML
    meta.crossplane.io/description: JupyterHub, Airflow, MLflow, KubeRay, KServe and shared GPUs from one manifest.
spec:
  crossplane:
    version: ">=v2.4.0"
  dependsOn:
    - package: provider-skerry
    - package: function-skerry-ml
