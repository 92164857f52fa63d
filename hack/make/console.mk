.PHONY: console test-console bench-console

console: build ## Start the sandbox with a few teams, clusters and GPU jobs, and print the web console's link.
	@hack/console

test-console: ## Drive Chromium through the web console, against the sandbox. `make test` includes it.
	$(GO_TEST) ./internal/console/...
	$(MAKE) --no-print-directory test-e2e RUN=Console

bench-console:
	$(BENCH) -bench . -benchtime 10x ./internal/console
