.PHONY: release

CLI_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
RELEASE := $(or $(DIST),dist)/release

release: package ## Write the packages, the chart, the skerry command and their checksums to dist/release/.
	rm -rf '$(RELEASE)' && mkdir -p '$(RELEASE)'
	cp '$(DIST)'/*.xpkg '$(RELEASE)'
	go run ./hack/chart --registry '$(REGISTRY)' --version '$(VERSION)' '$(RELEASE)'
	for platform in $(CLI_PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '$(LDFLAGS)' \
			-o '$(RELEASE)'/skerry_$(VERSION)_$${platform%/*}_$${platform#*/} ./cmd/skerry || exit; \
	done
	cd '$(RELEASE)' && sums=$$(sha256sum *) && echo "$$sums" > SHA256SUMS
