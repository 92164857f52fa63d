.PHONY: test-real

# Creation and deletion, an upgrade by two minors, GPUs from zero, host drains,
# hibernation and CA rotation, and the newest minors. RUN=Test runs every test.
REAL_TESTS := OneManifestBecomes|AnUpgradeKeepsToItsPlan|AGPUPodTakes|AHostDrainMigrates|SleepsAndRotatesItsCA|AHikubeManifestRuns|TheDefaultMinor

# Each control plane is a set of pods here, so the tests run one at a time.
test-real: build ## Run end-to-end tests against the real Kamaji, virt-api and virt-controller. Needs root.
	SKERRY_SANDBOX_REAL=kamaji,kubevirt $(MAKE) --no-print-directory test-long TAGS=real E2E_PARALLEL=1 E2E_MINORS='$(E2E_MINORS) v1.35 v1.36' \
		RUN='$(if $(filter .,$(RUN)),$(REAL_TESTS),$(RUN))'
