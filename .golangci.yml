version: "2"
run:
  timeout: 20m
  build-tags: [image, install, long, realcharts]
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilerr
    - unconvert
  exclusions:
    generated: strict
    presets:
      # Close, Flush and printing, whose failure leaves nothing to do.
      - std-error-handling
    rules:
      # The cluster-scoped managed resources are of this shape on purpose.
      - linters: [staticcheck]
        text: resource.LegacyManaged is deprecated
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
