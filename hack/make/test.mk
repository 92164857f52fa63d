.PHONY: test test-unit test-e2e test-long build-e2e build-race fetch

# RUN selects tests by name, as `go test -run` does.
RUN ?= .
# Each parallel test runs a control plane or more.
E2E_PARALLEL ?= 6
# The upgrade tests pass through these.
E2E_MINORS := v1.32 v1.33 v1.34
# CI vets in a step of its own.
GO_TEST := go test -vet=off -ldflags '-s -w'

test: test-unit test-e2e ## Run the unit, integration and end-to-end tests.

test-unit: ## Run the unit and integration tests; with RACE=1, under the race detector.
	@[ -n "$$SKERRY_UPSTREAM" ] || echo "SKERRY_UPSTREAM is not set, so nothing is checked against the real schemas of Kamaji, KubeVirt, CDI, provider-ovh and the charts."
	@[ -n "$$SKERRY_MANIFESTS" ] || echo "SKERRY_MANIFESTS is not set, so no manifest that was written for another product is tried."
	$(if $(RACE),CGO_ENABLED=1) $(GO_TEST) $(if $(RACE),-race) -timeout 20m -run '$(RUN)' $$(go list ./... | grep -v '/test/e2e$$')

test-e2e: build-e2e fetch ## Run the end-to-end tests, in a sandbox or on SKERRY_HOST_KUBECONFIG.
	hack/e2e -test.run '$(RUN)' -test.parallel $(E2E_PARALLEL)

test-long: export SKERRY_LONG = 1
test-long: test-e2e ## Run the end-to-end tests, and those too that take minutes each.

build-e2e: build
	$(GO_TEST) -tags '$(TAGS)' -c -o bin/e2e.test ./test/e2e

# This only fills the build cache for `make test-unit RACE=1`.
build-race:
	CGO_ENABLED=1 go list -race -test -export ./... >/dev/null

fetch: build
	[ -n "$$SKERRY_HOST_KUBECONFIG" ] || bin/skerry-sandbox fetch $(E2E_MINORS)
