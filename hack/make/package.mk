.PHONY: package publish package-programs test-install install-programs

REGISTRY ?= ghcr.io/skerry-dev
# The built-in Catalog looks for node images beside the packages.
LDFLAGS += -X github.com/skerry-dev/skerry/internal/version.Registry=$(REGISTRY)
ARCHS ?= amd64 arm64
DIST ?= dist
# The console's image runs the skerry command. CONSOLE= leaves it out.
CONSOLE ?= ./cmd/skerry

# A package runs the program that shares its folder's name.
PACKAGED_PROGRAMS := $(wildcard $(patsubst package/%/crossplane.yaml,./cmd/%,$(wildcard package/*/crossplane.yaml)))
PACKAGE := go run ./hack/package --registry '$(REGISTRY)' --version '$(VERSION)' --dist '$(DIST)' --ca-roots '$(CA_ROOTS)' $(if $(CONSOLE),--console)

package: package-programs ## Write the Crossplane packages and the console's image to dist/, for ARCHS.
	$(PACKAGE) $(ARCHS)

publish: package-programs ## Push the Crossplane packages and the console's image to REGISTRY, as VERSION.
	$(PACKAGE) --push $(ARCHS)

package-programs:
	for arch in $(ARCHS); do \
		GOOS=linux GOARCH=$$arch go build -ldflags '$(LDFLAGS)' -o '$(DIST)'/linux_$$arch/ $(PACKAGED_PROGRAMS) $(CONSOLE) || exit; \
	done

test-install: install-programs ## Install, upgrade and remove the packages, with Crossplane as pods. Needs root.
	SKERRY_NO_BUILD=1 go test -tags install -ldflags '-s -w' -count 1 -timeout 30m -v ./test/install

# The test publishes two releases from inside the sandbox, where nothing can be downloaded.
install-programs: build
	go build -o /dev/null ./hack/package
	for version in v0.1.0 v0.2.0; do \
		$(MAKE) --no-print-directory package-programs CONSOLE= ARCHS=$$(go env GOARCH) VERSION=$$version DIST=dist/install/$$version || exit; \
	done
