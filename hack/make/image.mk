.PHONY: node-image publish-node-image publish-node-images test-image

KUBERNETES ?= v1.34
# The built-in Catalog names Skerry's own image for these.
PUBLISHED_MINORS := v1.36 v1.37
NODE_IMAGE = go run ./hack/nodeimage --registry '$(REGISTRY)' --dist '$(or $(DIST),dist)' '$(KUBERNETES)'
NODE_DISK := $(or $(DIST),dist)/node-$(KUBERNETES).qcow2

node-image: ## Build the node image for KUBERNETES, as a disk and a containerDisk in dist/.
	$(NODE_IMAGE)

publish-node-image: ## Build the node image and push it to REGISTRY.
	$(NODE_IMAGE) --push

# NVIDIA builds its driver container for Ubuntu, and not for Debian.
publish-node-images: ## Build the built-in Catalog's node images, and push them to REGISTRY.
	for minor in $(PUBLISHED_MINORS); do SUITE=noble $(MAKE) --no-print-directory publish-node-image KUBERNETES=$$minor || exit; done

$(NODE_DISK): $(shell find cluster/images/node -type f)
	$(NODE_IMAGE) --disk-only

# The test's namespaces have no route out, and nothing in them outlives it.
test-image: $(NODE_DISK) ## Boot the node image in QEMU, and see it join a cluster.
	go test -tags image -ldflags '-s -w' -count=1 -v -timeout 45m \
		-exec 'unshare --net --pid --fork --mount-proc --kill-child' \
		./test/image -disk '$(abspath $(NODE_DISK))' -kubernetes '$(KUBERNETES)'
