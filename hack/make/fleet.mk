.PHONY: test-fleet

test-fleet: ## Roll changes out in waves, hand out short-lived kubeconfigs and place clusters on two hosts. `make test` includes it.
	$(MAKE) --no-print-directory test-e2e RUN=Fleet
