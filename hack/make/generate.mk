.PHONY: generate check-generated check-modules

CONTROLLER_GEN ?= go tool controller-gen
TYPE_FOLDERS := apis internal/host/kamaji
# A module of its own, which go.mod names in place of CDI's.
CDI_TYPES := hack/modules/cdi
CHECKSUMS := find $(TYPE_FOLDERS) $(CDI_TYPES) package docs/api.md -type f | sort | xargs cksum

generate: ## Write deepcopy code, CRDs, XRDs, Compositions and docs/api.md from apis/.
	go run ./hack/accessors
	$(CONTROLLER_GEN) object paths=kubevirt.io/containerized-data-importer-api/...
	@crds=$$(mktemp -d) && trap 'rm -rf "$$crds"' EXIT && \
	$(CONTROLLER_GEN) object crd $(TYPE_FOLDERS:%=paths=./%/...) output:crd:dir="$$crds" && \
	go run ./hack/generate "$$crds"

check-generated: ## Fail if `make generate` changes anything.
	@before=$$(mktemp) && trap 'rm -f "$$before"' EXIT && \
	$(CHECKSUMS) > "$$before" && $(MAKE) --no-print-directory generate && \
	{ $(CHECKSUMS) | diff "$$before" - || { echo "These generated files were out of date: commit them." >&2; exit 1; }; }

check-modules: ## Fail if a module of the product or of a tool can no longer be downloaded.
	@hack/check-modules
