# Crossplane itself grants a provider its own kinds, but for deleting them, and
# Secrets, ConfigMaps, Events and Leases. This is the rest.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skerry:provider
rules:
  # Control planes and their routes.
  - apiGroups: [kamaji.clastix.io]
    resources: [tenantcontrolplanes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [kamaji.clastix.io]
    resources: [datastores]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [tlsroutes, httproutes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]

  # Workers, and the room that the host has for them.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, pods, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list]
  # A label on a worker's launcher pod puts it behind the cluster's load balancers.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # A worker's console says why it has not joined.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]

  # KubeVirt's list of permitted GPUs.
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [get, list, watch, update, patch]

  # Each cluster's CSI driver and cloud provider. Kubernetes lets nobody grant
  # more than they hold, so their rights are here too.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, update, patch, delete]
  - apiGroups: [subresources.kubevirt.io]
    resources: [virtualmachines/addvolume, virtualmachines/removevolume, virtualmachineinstances/removevolume]
    verbs: [update]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get]

  # Those helpers' Roles, and each team's access to its kubeconfigs.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [get, list, watch, create, update, patch, delete]

  # What the admission policies know about the clusters that exist.
  - apiGroups: [apiextensions.crossplane.io]
    resources: [environmentconfigs]
    resourceNames: [skerry-in-use]
    verbs: [get, create, patch]

  # Drains and uninstalls are skipped once a cluster is being deleted.
  - apiGroups: [skerry.dev]
    resources: [kubernetesclusters, xkubernetesclusters]
    verbs: [get]
  - apiGroups: [apps.cozystack.io]
    resources: [kuberneteses]
    verbs: [get]

  # Backups: old ones are deleted, and CDI copies volumes for restic's Jobs.
  - apiGroups: [skerry.dev]
    resources: [clusterbackups]
    verbs: [delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, list, create, delete]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes/source]
    verbs: [create]

  # What has expired, or is no longer used.
  - apiGroups: [skerry.dev]
    resources: [clusteraccesses]
    verbs: [delete]
  - apiGroups: [infra.skerry.dev]
    resources: [catalogrevisions]
    verbs: [delete]
  - apiGroups: [infra.m.skerry.dev]
    resources: [hostcapacities]
    verbs: [delete]

  # A usage goes with its managed resource.
  - apiGroups: [infra.m.skerry.dev, infra.skerry.dev]
    resources: [providerconfigusages]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skerry:provider
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "skerry:provider"}
subjects:
  - {{ include "skerry.providerSubject" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: skerry:provider
  namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: skerry:provider
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "skerry:provider"}
subjects:
  - {{ include "skerry.providerSubject" . }}
{{- if .Values.hostAddons }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skerry:provider:host-addons
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {{ include "skerry.providerSubject" . }}
{{- end }}
