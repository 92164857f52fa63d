.PHONY: lint vet

lint: ## Run golangci-lint on all code, tests too. It is installed if need be.
	@hack/lint

vet: ## Run go vet.
	go vet ./...
