.PHONY: package publish package-programs

REGISTRY ?= ghcr.io/skerry-dev
ARCHS ?= amd64 arm64
DIST ?= dist

# A package runs the program that shares its folder's name.
PACKAGED_PROGRAMS := $(wildcard $(patsubst package/%/crossplane.yaml,./cmd/%,$(wildcard package/*/crossplane.yaml)))
PACKAGE := go run ./hack/package --registry '$(REGISTRY)' --version '$(VERSION)' --dist '$(DIST)' --ca-roots '$(CA_ROOTS)'

package: package-programs ## Write the Crossplane packages to dist/, for ARCHS.
	$(PACKAGE) $(ARCHS)

publish: package-programs ## Push the Crossplane packages to REGISTRY, as VERSION.
	$(PACKAGE) --push $(ARCHS)

package-programs:
	for arch in $(ARCHS); do \
		GOOS=linux GOARCH=$$arch go build -ldflags '$(LDFLAGS)' -o '$(DIST)'/linux_$$arch/ $(PACKAGED_PROGRAMS) || exit; \
	done
