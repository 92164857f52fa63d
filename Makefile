# Every build uses the same flags, so that all of them share one cache. The
# linker drops debug information, so the compiler need not write it.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -gcflags=all=-dwarf=false

VERSION ?= v0.0.0-dev
LDFLAGS := -s -w -X github.com/skerry-dev/skerry/internal/version.Version=$(VERSION)

.DEFAULT_GOAL := help
.PHONY: help build

help: ## List these targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST) | sort

build: ## Write the programs to bin/.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

include $(wildcard hack/make/*.mk)
