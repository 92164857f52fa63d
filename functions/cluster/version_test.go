package cluster_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestANewClusterGetsTheDefaultMinorOnSkerrysImage(t *testing.T) {
	w := newWorld(t, "{}")
	w.Converge()
	w.Expect(w.Desired[controlPlane], "spec.forProvider.version", "v1.36.3")
	w.Expect(w.Desired[pool], "spec.forProvider.image", "ghcr.io/skerry-dev/node:v1.36.3")
	w.Expect(w.Composite, "status.warnings", "null")
}

func TestANewDefaultUpgradesNoCluster(t *testing.T) {
	for _, lost := range []string{"nothing", "its status", "its children"} {
		t.Run("after losing "+lost, func(t *testing.T) {
			w := newWorld(t, "{}")
			w.Patch(w.Catalog, "spec: {defaultVersion: v1.35}")
			w.Converge()
			w.Patch(w.Children[controlPlane], "status: {atProvider: {version: v1.35.1}}")
			w.Reconcile()
			image := fmt.Sprint(w.Desired[pool].Get("spec.forProvider.image"))

			clear(w.Catalog)
			switch lost {
			case "its status":
				w.Patch(w.Composite, "status: null")
				w.Patch(w.Children[controlPlane], "status: null")
			case "its children":
				clear(w.Children)
			}
			w.Converge()
			w.Expect(w.Desired[controlPlane], "spec.forProvider.version", "v1.35.1")
			w.Expect(w.Desired[pool], "spec.forProvider.image", image)
			w.Expect(w.Composite, "status.phase", "Ready")
			w.Expect(w.Composite, "status.warnings", "['Kubernetes v1.35 is deprecated (end of life: 2027-02-28): set spec.version to v1.36 or later']")
		})
	}
}

func TestAMinorPastTheHostsKamajiIsExplained(t *testing.T) {
	for _, denial := range []string{
		"unable to create a TenantControlPlane with a Kubernetes version greater than the supported one, actually v1.36",
		"unable to upgrade to a version greater than the supported one (v1.36)",
	} {
		w := newWorld(t, "spec: {version: v1.37}")
		w.Converge()
		w.Patch(w.Children[controlPlane], fmt.Sprintf("status: {conditions: [{type: Synced, status: 'False', reason: ReconcileError, message: %q}]}", denial))
		w.Reconcile()
		message := fmt.Sprint(w.Composite.Get("status.message"))
		if w.Ready || !strings.Contains(message, "Kamaji does not support Kubernetes v1.37: choose a lower spec.version") || !strings.Contains(message, denial) {
			t.Errorf("ready %t with the message %q", w.Ready, message)
		}

		w.Patch(w.Composite, "spec: {version: v1.36}")
		w.Converge()
		w.Expect(w.Composite, "status.phase", "Ready")
	}
}
