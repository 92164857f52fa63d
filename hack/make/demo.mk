.PHONY: demo

demo: ## Start the sandbox, make a cluster in it, and run a pod and a GPU job there.
	@echo "Building Skerry (the first time, this takes some minutes) ..."
	@$(MAKE) --silent build
	@hack/demo
