.PHONY: test-sharing test-kueue bench-sharing

test-sharing: ## Lend and reclaim GPUs between teams in the sandbox, and start gangs. `make test` includes it.
	$(MAKE) --no-print-directory test-e2e RUN=Sharing

test-kueue: ## Have the real Kueue admit two gangs in the sandbox. Needs root.
	$(MAKE) --no-print-directory test-e2e TAGS=real RUN=KueueAdmits

# SKERRY_GPU_TRACE names the trace, and CHART a file to draw the results in.
bench-sharing:
	$(BENCH) -bench Decide ./internal/planner/sharing
	$(BENCH) -bench . -benchtime 1x ./test/bench/sharing -chart '$(abspath $(CHART))'
