package cluster_test

import (
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/functions/compose/composetest"
)

func TestSecretsAreEncryptedInNewClustersAndOnRequestAndThenForGood(t *testing.T) {
	const field = "spec.forProvider.encryptSecrets"
	w := newWorld(t, "{}")
	w.Converge()
	w.Expect(w.Desired[controlPlane], field, "true")

	w.Patch(w.Children[controlPlane], "spec: {forProvider: {encryptSecrets: null}}")
	w.Reconcile()
	w.Expect(w.Desired[controlPlane], field, "null")
	for _, spec := range []string{"true", "null", "false"} {
		w.Patch(w.Composite, "spec: {controlPlane: {encryptSecrets: "+spec+"}}")
		w.Reconcile()
		if w.Expect(w.Desired[controlPlane], field, "true"); strings.Contains(w.Refusal, "cannot be switched off") != (spec == "false") {
			t.Errorf("with %s the refusal is %q", spec, w.Refusal)
		}
	}
}

func TestAClusterFromABackupTakesItsVersionRangesAndNames(t *testing.T) {
	w, backup := newWorld(t, "spec: {version: v1.33, restoreFrom: {backup: b, mode: Move}}"), composetest.Resource{}
	refused := func(words string) {
		t.Helper()
		if w.Reconcile(); !strings.Contains(w.Refusal, words) || len(w.Desired) > 0 {
			t.Errorf("the refusal is %q, with %d resources", w.Refusal, len(w.Desired))
		}
	}
	w.Required = map[string][]composetest.Resource{"backup": nil}
	refused("there is no ClusterBackup")
	w.Required["backup"] = []composetest.Resource{backup}
	w.Patch(backup, "status: {phase: Running}")
	refused("not Completed")
	w.Patch(backup, "status: {phase: Completed, cluster: {version: v1.34.1, hosts: [old.example.com], network: {podCIDR: 10.1.0.0/16, serviceCIDR: 10.2.0.0/16}}}")
	refused("below the backup's v1.34")

	w.Patch(w.Composite, "spec: {version: null}")
	w.Converge()
	w.Required = nil // The backup may go once it has been restored.
	w.Reconcile()
	for path, want := range map[string]string{"version": "v1.34.4", "network.podCIDR": "10.1.0.0/16", "formerHosts": "[old.example.com]", "restoreFrom.mode": "Move"} {
		w.Expect(w.Desired[controlPlane], "spec.forProvider."+path, want)
	}
}

func TestAScheduleNeedsAStoreAndTheCatalogHasTheDefault(t *testing.T) {
	w := newWorld(t, "spec: {backup: {schedule: '0 3 * * *'}}")
	if w.Reconcile(); !strings.Contains(w.Refusal, "no backup store") {
		t.Errorf("the refusal is %q", w.Refusal)
	}
	w.Patch(w.Catalog, "spec: {backups: {bucket: b, encryptionKeySecretName: k, default: {schedule: '0 4 * * *'}}}")
	w.Reconcile()
	w.Expect(w.Desired[controlPlane], "spec.forProvider.backup.schedule", "0 3 * * *")
	w.Patch(w.Composite, "spec: {backup: null}")
	w.Reconcile()
	w.Expect(w.Desired[controlPlane], "spec.forProvider.backup.schedule", "0 4 * * *")
}
