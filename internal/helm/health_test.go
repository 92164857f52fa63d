package helm

import (
	"testing"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/test/must"
)

func TestANewGPUNodeDoesNotTakeTheOperatorDown(t *testing.T) {
	for kind, down := range map[string]bool{
		"apiVersion: nvidia.com/v1, kind: ClusterPolicy": false,
		"apiVersion: kyverno.io/v1, kind: ClusterPolicy": true,
	} {
		objects, err := manifest.Decode([]byte("{" + kind + `, metadata: {name: p}, status: {conditions: [{type: Ready, status: "False"}]}}`))
		must.Succeed(t, err)
		var h Health
		if h.add(objects[0]); h.Unready == "" || (h.Down != "") != down {
			t.Errorf("%s: got %+v, want it unready, and down: %t", kind, h, down)
		}
	}
}
