apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-deletion-protection
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [skerry.dev, apps.cozystack.io]
        apiVersions: ["*"]
        resources: [kubernetesclusters, xkubernetesclusters, kubernetesclusterclaims, kuberneteses]
        operations: [DELETE]
      - apiGroups: [infra.m.skerry.dev, infra.skerry.dev]
        apiVersions: ["*"]
        resources: [controlplanes]
        operations: [DELETE]
  # Once a cluster's deletion is admitted, its parts must follow, even those
  # that have yet to learn that the protection was lifted.
  matchConditions:
    - name: not-following-its-owner
      expression: >-
        !(request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager'])
    - name: not-following-its-claim
      expression: >-
        !(oldObject.?spec.?claimRef.hasValue() && request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:crossplane')
  validations:
    - expression: >-
        !oldObject.?spec.?deletionProtection.orValue(false) &&
        oldObject.metadata.?annotations[?'skerry.dev/deletion-protection'].orValue('') != 'true'
      message: "the cluster's spec.deletionProtection is true: set it to false, then delete the cluster"
      reason: Forbidden
    # A deletion would overtake the edit. With its namespace, the volumes go in any case.
    - expression: >-
        oldObject.?spec.?volumeRetention.orValue('') != 'Retain' || oldObject.?status.?volumeRetention.orValue('') != 'Delete' ||
        namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp)
      message: "volumeRetention Retain is not in force yet, so the volumes would be lost: wait until status.volumeRetention says Retain"
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'controlplanes' || !('skerry.dev/cluster' in oldObject.metadata.?labels.orValue({})) ||
        !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)) ||
        namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp)
      message: "this ControlPlane is part of a cluster: delete the cluster instead"
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-deletion-protection") }}
---
# Deleting a namespace would take a protected cluster's VMs and control plane.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-protected-namespaces
spec:
  # Namespaces must stay deletable on a host that has lost Crossplane.
  failurePolicy: Ignore
  paramKind: {apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  validations:
    - expression: "!params.data.exists(scope, oldObject.metadata.name in params.data[scope].protectedNamespaces)"
      message: "a cluster in this namespace has spec.deletionProtection: set it to false, then delete the namespace"
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-protected-namespaces" "inUse" true) }}
---
# Kamaji erases a cluster's data with its TenantControlPlane, and replaces a key that is missing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-protected-control-planes
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig}
  matchConstraints:
    resourceRules:
      - {apiGroups: [kamaji.clastix.io], apiVersions: ["*"], resources: [tenantcontrolplanes], operations: [DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [DELETE]}
  matchConditions:
    - name: not-the-provider
      expression: "request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:provider-skerry'"
  variables:
    - name: controlPlane
      expression: >-
        request.resource.resource != 'secrets' ? oldObject.metadata.name
        : oldObject.metadata.?labels[?'kamaji.clastix.io/component'].orValue('') in ['ca', 'front-proxy-ca-certificate', 'sa-certificate', 'encryption']
        ? oldObject.metadata.labels[?'kamaji.clastix.io/name'].orValue('') : ''
  validations:
    - expression: >-
        variables.controlPlane == '' ||
        !params.data.exists(scope, oldObject.metadata.namespace + '/' + variables.controlPlane in params.data[scope].?protectedControlPlanes.orValue([]))
      message: "its cluster has spec.deletionProtection, and would be lost without it"
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-protected-control-planes" "inUse" true) }}
---
# Without the Catalog, every cluster would fall back to the built-in defaults at once.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-catalog-in-use
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig}
  matchConstraints:
    resourceRules:
      - {apiGroups: [infra.skerry.dev], apiVersions: ["*"], resources: [catalogs], operations: [DELETE]}
  validations:
    - expression: "params.data.all(scope, size(params.data[scope].packages) == 0)"
      message: "clusters take their names, versions and charts from the Catalog: edit it instead, or delete or detach them first"
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-catalog-in-use" "inUse" true) }}
---
# Removing a package deletes its kinds, and every cluster with them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: skerry-in-use
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig}
  matchConstraints:
    resourceRules:
      - apiGroups: [pkg.crossplane.io]
        apiVersions: ["*"]
        resources: [configurations, providers]
        operations: [DELETE]
      - apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        resources: [compositeresourcedefinitions]
        operations: [DELETE]
  validations:
    - expression: >-
        !params.data.exists(scope, request.resource.group == 'pkg.crossplane.io'
        ? params.data[scope].packages.exists(name, oldObject.spec.package.matches('/' + name + '([:@]|$)'))
        : oldObject.metadata.name in params.data[scope].definitions)
      message: >-
        removing this would delete the clusters that use it: list them with `kubectl get composite,managed -A`,
        and delete or detach them first
      reason: Forbidden
---
{{ include "skerry.policyBinding" (dict "name" "skerry-in-use" "inUse" true) }}
