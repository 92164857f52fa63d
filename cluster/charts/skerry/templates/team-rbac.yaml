# Bind this in a team's namespace. It cannot read Secrets, because each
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

  # Short-lived kubeconfigs. The last three verbs are the roles that may be asked for.
  - apiGroups: [skerry.dev]
    resources: [clusteraccesses]
    verbs: [get, list, watch, create, delete, deletecollection, view, edit, admin]

  # The policy skerry-team-objects confines these writes to names that start with
  # "team.". Secrets cannot be patched, since a patch's errors can quote the Secret.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [infra.m.skerry.dev]
    resources: [addons]
    verbs: [create, update, patch, delete]
  # No such resource exists. The policy tells teams from others by this right.
  - apiGroups: [skerry.dev]
    resources: [teamobjects]
    verbs: [write]

  # The host's side of its clusters' volumes and load balancers.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, services]
    verbs: [get, list, watch]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch]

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
    resources: [catalogs, catalogrevisions, gpureservations]
    verbs: [get, list, watch]
  - apiGroups: [infra.m.skerry.dev]
    resources: [hostcapacities]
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
