# Install this chart into Crossplane's namespace.

# Where the packages were published.
registry: ghcr.io/skerry-dev

# A Secret in this namespace with credentials for that registry.
pullSecret: ""

# With a version, such as v0.1.0, the chart installs and upgrades the packages.
# Without one, install them with `crossplane xpkg install`.
version: ""

# The optional Configurations to install with a version: cozystack, ml, nova, ovh.
extras: []

# Makes the provider an admin of this cluster, which it must be to install Addons
# and the ML stack into it. Set the Catalog's allowHostAddons too.
hostAddons: false

provider:
  replicas: 1
  args: []
  env: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []

functions:
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  nodeSelector: {}
  tolerations: []

# Scraping and alerts need the Prometheus Operator's CRDs. The dashboard is a
# ConfigMap for Grafana's sidecar. The labels are those by which yours select.
monitoring:
  enabled: false
  labels: {}

# RoleBindings of the team role, by namespace. For example:
#   team-a:
#     - {kind: Group, name: team-a}
teams: {}
