.PHONY: test-faults bench bench-planner bench-function bench-scale-up bench-hostile bench-fleet bench-sandbox

FAULTS ?= 200
SEED ?= 1
# The size of the fleet, and how long it is watched at rest.
CLUSTERS ?= 200
REST ?= 5m

LONG_TEST := SKERRY_NO_BUILD=1 go test -vet=off -ldflags '-s -w' -count 1 -timeout 2h -v
BENCH := $(LONG_TEST) -run '^$$'

test-faults: fetch ## Break the sandbox FAULTS times while clusters are created, changed and deleted.
	$(LONG_TEST) ./test/faults -faults $(FAULTS) -seed $(SEED)

bench: bench-planner bench-scale-up bench-hostile bench-fleet bench-sandbox bench-function bench-backup bench-sharing bench-console ## Measure everything in docs/performance.md.

bench-planner:
	$(BENCH) -bench . ./internal/planner/autoscale

bench-function: build
	$(BENCH) -bench . -benchtime 500x ./test/bench/function

bench-scale-up: build
	$(BENCH) -bench ScaleUp -benchtime 1x ./test/fleet

bench-hostile: build
	$(BENCH) -bench Hostile -benchtime 1x ./test/fleet

bench-fleet: build
	$(BENCH) -bench Fleet -benchtime 1x ./test/fleet -clusters $(CLUSTERS) -rest $(REST)

bench-sandbox: build
	$(BENCH) -bench . -benchtime 1x ./test/bench -rest $(REST)
