package ovh_test

import "testing"

func TestAClusterWithoutNodesHasAWarning(t *testing.T) {
	w := running(t)
	w.Patch(w.Composite, "spec: {nodeGroups: {web: null}}")
	w.Reconcile()
	w.Expect(w.Composite, "status.warningDetails[0].reason", "NoNodes")
}
