//go:build real

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// These need minors that may have to be compiled, so only `make test-real` runs them.

func TestAHikubeManifestRunsUnchangedOnItsOwnVersion(t *testing.T) {
	parallel(t)
	folder := os.Getenv("SKERRY_MANIFESTS")
	if folder == "" {
		harness.Unavailable(t, "SKERRY_MANIFESTS names no folder of other products' manifests")
	}
	data, err := os.ReadFile(filepath.Join(folder, "accepted", "hikube-basic.yaml"))
	must.Succeed(t, err)
	runsOnRealNodes(t, "v1.35", string(data))
}

func TestTheDefaultMinorRunsPods(t *testing.T) {
	parallel(t)
	runsOnRealNodes(t, "v1.36", "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {name: new}, spec: {version: v1.36}}")
}

func runsOnRealNodes(t *testing.T, minor, manifest string) {
	harness.Sandbox(t).NeedMinors(minor)
	ns := harness.Namespace(t)
	ns.RealMachines()
	cluster := ns.Apply(manifest)
	ns.WaitReady(cluster)
	tenant := ns.Tenant(cluster.GetName())
	node := tenant.WaitNodes(t, 1)[0]
	if api, kubelet := ns.Status(cluster).Version, node.Status.NodeInfo.KubeletVersion; !strings.HasPrefix(api, minor+".") || kubelet != api {
		t.Errorf("the API is %s and the kubelet %s, want %s", api, kubelet, minor)
	}
	must.Succeed(t, holds("a lookup", tenant.RunPod(t, "lookup", "nslookup kubernetes.default.svc.cluster.local"), "Address: 10.95.0.1"))
	awaitMetrics(t, tenant, "nodes", node.Name)
}
