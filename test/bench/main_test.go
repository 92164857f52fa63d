// Package bench measures what takes the whole sandbox, Crossplane included.
// Each benchmark is one long run, so run them with -benchtime 1x.
package bench

import (
	"flag"
	"testing"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.bench").Value.String() != "" {
		harness.Main(m)
	}
}
