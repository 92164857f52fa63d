// Package e2e drives Skerry through the host's Kubernetes API, as a team would.
package e2e

import (
	"testing"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, harness.HastyEdits()...) }
