.PHONY: generate check-generated

CONTROLLER_GEN ?= go tool controller-gen
TYPE_FOLDERS := $(wildcard apis internal/kamaji)
CHECKSUMS := find $(TYPE_FOLDERS) package docs/api.md -type f | sort | xargs cksum

generate: ## Write deepcopy code, CRDs, XRDs, Compositions and docs/api.md from apis/.
	go run ./hack/accessors
	@crds=$$(mktemp -d) && trap 'rm -rf "$$crds"' EXIT && \
	$(CONTROLLER_GEN) object crd $(TYPE_FOLDERS:%=paths=./%/...) output:crd:dir="$$crds" && \
	go run ./hack/generate "$$crds"

check-generated: ## Fail if `make generate` changes anything.
	@before=$$(mktemp) && trap 'rm -f "$$before"' EXIT && \
	$(CHECKSUMS) > "$$before" && $(MAKE) --no-print-directory generate && \
	{ $(CHECKSUMS) | diff "$$before" - || { echo "These generated files were out of date: commit them." >&2; exit 1; }; }
