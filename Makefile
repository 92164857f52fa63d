# Every build uses the same flags, so that all of them share one cache.
include internal/dev/sandbox/programs/go.env
export CGO_ENABLED GOFLAGS

VERSION ?= v0.0.0-dev
LDFLAGS := -s -w -X github.com/skerry-dev/skerry/internal/version.Version=$(VERSION)

.DEFAULT_GOAL := help
.PHONY: help build install

help: ## List these targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-20s %s\n", $$1, $$2}' $(MAKEFILE_LIST) | sort

build: ## Write the programs to bin/.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

install: ## Put the skerry command in GOBIN.
	go install -ldflags '$(LDFLAGS)' ./cmd/skerry

include $(wildcard hack/make/*.mk)
