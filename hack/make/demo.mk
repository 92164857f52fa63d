.PHONY: demo

DEMO_PROGRAMS := provider function-cluster skerry skerry-sandbox

# Crossplane needs a newer Go than Skerry does. With one toolchain for both, the
# libraries that they share are compiled once.
demo: export GOTOOLCHAIN = $(shell GOTOOLCHAIN=auto go -C hack/tools/crossplane env GOVERSION)
demo: export GOGC = 400
demo: ## Start the sandbox, make a cluster in it, and run an application and a GPU job there.
	@echo "Building Skerry (the first time, this takes some minutes) ..."
	@# Crossplane's modules download meanwhile. Its own build reports any error.
	@go -C hack/tools/crossplane list -deps github.com/crossplane/crossplane/v2/cmd/crossplane >/dev/null 2>&1 & \
	go build -ldflags '$(LDFLAGS)' -o bin/ $(DEMO_PROGRAMS:%=./cmd/%) && wait
	@hack/demo
