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
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
