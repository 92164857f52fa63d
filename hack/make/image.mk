.PHONY: node-image publish-node-image test-image

KUBERNETES ?= v1.34
NODE_IMAGE = go run ./hack/nodeimage --registry '$(REGISTRY)' --dist '$(or $(DIST),dist)' '$(KUBERNETES)'
NODE_DISK := $(or $(DIST),dist)/node-$(KUBERNETES).qcow2

node-image: ## Build the node image for KUBERNETES, as a disk and a containerDisk in dist/.
	$(NODE_IMAGE)

publish-node-image: ## Build the node image and push it to REGISTRY.
	$(NODE_IMAGE) --push

$(NODE_DISK): $(shell find cluster/images/node -type f)
	$(NODE_IMAGE) --disk-only

# The test's namespaces have no route out, and nothing in them outlives it.
test-image: $(NODE_DISK) ## Boot the node image in QEMU, and see it join a cluster.
	go test -tags image -ldflags '-s -w' -count=1 -v -timeout 45m \
		-exec 'unshare --net --pid --fork --mount-proc --kill-child' \
		./test/image -disk '$(abspath $(NODE_DISK))' -kubernetes '$(KUBERNETES)'
