apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: ovh.kubernetesclusters.skerry.dev
  labels:
    skerry.dev/backend: ovh
spec:
  compositeTypeRef:
    apiVersion: skerry.dev/v1alpha1
    kind: KubernetesCluster
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-ovh
      requirements:
        requiredResources:
          - requirementName: catalog
            apiVersion: infra.skerry.dev/v1alpha1
            kind: Catalog
            name: default
          - requirementName: catalog-revisions
            apiVersion: infra.skerry.dev/v1alpha1
            kind: CatalogRevision
            matchLabels: {app.kubernetes.io/managed-by: skerry}
