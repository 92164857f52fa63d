.PHONY: test-real

# Each control plane is a set of pods here, so fewer run at once.
test-real: build ## Run the end-to-end tests against the real Kamaji, virt-api and virt-controller. Needs root.
	SKERRY_SANDBOX_REAL=kamaji,kubevirt $(MAKE) --no-print-directory test-e2e TAGS=real E2E_PARALLEL=4 E2E_MINORS='$(E2E_MINORS) v1.35 v1.36'
