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

# The web console, for everyone who signs in. The host's API must trust the same issuer and client.
console:
  enabled: false
  host: ""
  oidc:
    issuer: ""
    clientID: ""
    # A Secret in this namespace with the key clientSecret, unless the client is public.
    secretName: ""
    # A ConfigMap in this namespace with the key ca.crt, if the issuer has a private authority.
    caConfigMap: ""
    scopes: [email, profile, groups]
  # Without it, route the host name to the Service skerry-console yourself.
  ingress:
    enabled: true
    className: ""
    tlsSecretName: skerry-console-tls
    # A login's cookies are larger than ingress-nginx allows by default.
    annotations: {nginx.ingress.kubernetes.io/proxy-buffer-size: 16k}
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {}
  tolerations: []

# RoleBindings of the team role, by namespace. For example:
#   team-a:
#     - {kind: Group, name: team-a}
teams: {}
