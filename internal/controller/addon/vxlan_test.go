package addon_test

import (
	"testing"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func TestAControlPlaneWithoutAVXLANPortKeepsItsRelease(t *testing.T) {
	tm := newTeam(t)
	existing := tm.addon("existing", tm.settings())
	tm.await(existing, infra.AddonReady)
	tm.patch(existing, `{"spec": {"forProvider": {"valuesFrom": [{"path": "tunnelPort", "fact": "VXLANPort"}]}}}`)
	tm.await(existing, infra.AddonReady)
	if revision := existing.Observation().Revision; revision != 1 {
		t.Errorf("the release was upgraded to revision %d", revision)
	}
}

func TestTheVXLANPortReachesTheChartAsANumber(t *testing.T) {
	tm := newTeam(t)
	tm.observeControlPlane(func(seen *infra.ControlPlaneObservation) { seen.VXLANPort = 18472 })
	chart := tm.push("tunnel", "1.0.0", map[string]string{
		"templates/x.yaml":   `{apiVersion: v1, kind: ConfigMap, metadata: {name: tunnel}, data: {port: {{ .Values.tunnelPort | quote }} } }`,
		"values.schema.json": `{"properties": {"tunnelPort": {"type": "integer"}}}`,
	})
	tm.addon("new", chart+", valuesFrom: [{path: tunnelPort, fact: VXLANPort}]")
	tm.awaitSetting("tunnel", "port", "18472")
}
