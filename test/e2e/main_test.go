// Package e2e drives Skerry through the host's Kubernetes API, as a team would.
package e2e

import (
	"flag"
	"testing"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// slots enforces -test.parallel in place of package testing, which starts tests in no useful order.
var slots chan struct{}

func TestMain(m *testing.M) {
	flag.Parse()
	limit := flag.Lookup("test.parallel").Value.(flag.Getter)
	slots = make(chan struct{}, limit.Get().(int))
	_ = limit.Set("1000") // It is a number.
	harness.Main(m, harness.HastyEdits()...)
}

func parallel(t *testing.T) {
	t.Parallel()
	slots <- struct{}{}
	t.Cleanup(func() { <-slots })
}

// parallelFirst books a slot ahead, for a test so long that it would otherwise end alone.
// It leaves one for the subtests of serial tests.
func parallelFirst(t *testing.T) {
	if len(slots) == cap(slots)-1 {
		parallel(t)
		return
	}
	slots <- struct{}{}
	t.Cleanup(func() { <-slots })
	t.Parallel()
}
