.PHONY: test-ml

# With SKERRY_CHART_DIR, the charts are read from that folder and not downloaded.
test-ml: build ## Run the ML stack on real sandbox nodes, under its real charts. Needs root and micromamba.
	SKERRY_NO_BUILD=1 SKERRY_PATIENCE=10m go test -vet=off -tags ml -ldflags '-s -w' -count 1 -timeout 60m -v -run '$(RUN)' ./test/ml
