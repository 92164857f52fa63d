version: "2"
run:
  build-tags: [image, install, ml, real, realcharts, restore]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nilerr
    - nolintlint
    - unconvert
  settings:
    forbidigo:
      forbid:
        - pattern: ^((util)?yaml\.(Unmarshal.*|New.*Decoder|YAMLToJSON.*|ToJSON)|clientcmd\.(Load|RESTConfigFromKubeConfig))$
          msg: read YAML through internal/safeyaml, and a kubeconfig through internal/kubeconfig
    nolintlint: {require-specific: true}
    # Imports point down the layers of docs/architecture.md. Each rule closes one
    # layer to the folders below it. Tests may import any.
    depguard:
      rules:
        dev:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/functions/compose/composetest/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/dev}, {pkg: github.com/skerry-dev/skerry/test}]
        cli:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/cli}]
        console:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/console/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/console}]
        ops:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/ops}]
        controllers:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/provider}, {pkg: github.com/skerry-dev/skerry/internal/controller}]
        functions:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/functions}]
        backup:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**", "!**/internal/backup/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/backup}]
        node:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**", "!**/internal/backup/**", "!**/internal/node/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/node}]
        charts:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**", "!**/internal/backup/**", "!**/internal/node/**", "!**/internal/charts/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/charts}]
        tenant:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**", "!**/internal/backup/**", "!**/internal/node/**", "!**/internal/charts/**", "!**/internal/helm/**", "!**/internal/tenant/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/helm}, {pkg: github.com/skerry-dev/skerry/internal/tenant}]
        host:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**", "!**/internal/backup/**", "!**/internal/node/**", "!**/internal/charts/**", "!**/internal/helm/**", "!**/internal/tenant/**", "!**/internal/host/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/host}]
        planner:
          files: ["**/internal/**", "**/functions/**", "**/apis/**", "!$test", "!**/internal/dev/**", "!**/internal/cli/**", "!**/internal/console/**", "!**/internal/ops/**", "!**/internal/provider/**", "!**/internal/controller/**", "!**/functions/**", "!**/internal/backup/**", "!**/internal/node/**", "!**/internal/charts/**", "!**/internal/helm/**", "!**/internal/tenant/**", "!**/internal/host/**", "!**/internal/planner/**"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal/planner}]
        apis:
          files: ["**/apis/**", "!$test"]
          deny: [{pkg: github.com/skerry-dev/skerry/internal}]
        no-io:
          files: ["**/functions/**", "!$test", "!**/functions/serve/**", "!**/functions/compose/composetest/**"]
          deny: [{pkg: k8s.io/client-go}, {pkg: sigs.k8s.io/controller-runtime/pkg/client}, {pkg: net/http}, {pkg: os$}]
  exclusions:
    generated: strict
    presets:
      # Close, Flush and printing, whose failure leaves nothing to do.
      - std-error-handling
    rules:
      # The guard itself, and what reads only Skerry's own files.
      - linters: [forbidigo]
        path: (_test\.go$|^(hack|test|internal/(dev|safeyaml|schema)|functions/compose/composetest)/)
      # The cluster-scoped managed resources are of this shape on purpose.
      - linters: [staticcheck]
        text: resource.LegacyManaged is deprecated
      # crossplane-runtime takes this recorder.
      - linters: [staticcheck]
        text: GetEventRecorderFor is deprecated
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
