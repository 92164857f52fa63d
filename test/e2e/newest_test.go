//go:build long

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestAHikubeManifestRunsOnTheNewestKubernetes(t *testing.T) {
	folder := os.Getenv("SKERRY_MANIFESTS")
	if folder == "" || os.Getenv("SKERRY_TEST_NEWEST") == "" {
		t.Skip("it needs SKERRY_MANIFESTS, and SKERRY_TEST_NEWEST=1 after `skerry-sandbox fetch v1.35`")
	}
	t.Parallel()
	data, err := os.ReadFile(filepath.Join(folder, "accepted", "hikube-basic.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	ns := harness.Namespace(t)
	ns.RealMachines()
	cluster := ns.Apply(string(data))
	ns.WaitReady(cluster)
	api, kubelet := ns.Status(cluster).Version, ns.Tenant(cluster.GetName()).WaitNodes(t, 1)[0].Status.NodeInfo.KubeletVersion
	if !strings.HasPrefix(api, "v1.35.") || kubelet != api {
		t.Errorf("the API is %s and the kubelet %s, want v1.35", api, kubelet)
	}
}
