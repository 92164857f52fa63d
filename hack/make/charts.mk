.PHONY: verify-charts

# With SKERRY_CHART_DIR, the charts are read from that folder and not downloaded.
verify-charts: ## Render every real chart with Skerry's values, for each Kubernetes minor.
	go test -vet=off -ldflags '-s -w' -tags realcharts -count 1 -timeout 20m ./test/charts

.PHONY: test-real-charts

test-real-charts: build ## Install the real charts in the sandbox, on simulated nodes.
	SKERRY_NO_BUILD=1 SKERRY_PATIENCE=15m go test -vet=off -ldflags '-s -w' -tags realcharts -count 1 -timeout 60m -v -run RealCharts ./test/e2e
