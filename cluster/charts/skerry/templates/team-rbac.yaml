# Bind this in a team's namespace. It gives no access to Secrets, because each
# cluster's CA key and datastore credentials are there too. The provider lets
# whoever holds it read the kubeconfig Secrets, by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry:team
rules:
  - apiGroups: [skerry.dev]
    resources: [kubernetesclusters, kubernetesclusterclaims, mlclusters, mlinfrastructures, clusterbackups, clusterrestores]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [apps.cozystack.io]
    resources: [kuberneteses]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]

  # What `skerry status`, `plan`, `gpus` and `logs` read.
  - apiGroups: [infra.m.skerry.dev]
    resources: [controlplanes, nodepools, gpudevices, addons]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, events, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
# The Catalog is the menu that teams choose from. It holds no credentials.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry:catalog-reader
rules:
  - apiGroups: [infra.skerry.dev]
    resources: [catalogs, gpureservations]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skerry:catalog-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "skerry:catalog-reader"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- range $namespace, $subjects := .Values.teams }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: skerry:team
  namespace: {{ $namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "skerry:team"}
subjects: {{ toJson $subjects }}
---
# What `skerry usage` reads. It is kept where the team cannot change it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ print "skerry:usage:" $namespace | quote }}
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ print "skerry-usage-" $namespace | quote }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ print "skerry:usage:" $namespace | quote }}
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ print "skerry:usage:" $namespace | quote }}}
subjects: {{ toJson $subjects }}
{{- end }}
