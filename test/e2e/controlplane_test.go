package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const singleNode = `nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1}}`

// controlPlaneBehind waits for a cluster's ControlPlane. Its host objects take its name.
func controlPlaneBehind(t *testing.T, ns *harness.NS, cluster string) *infra.ControlPlane {
	t.Helper()
	var list infra.ControlPlaneList
	harness.Eventually(t, "the ControlPlane of "+cluster, func() error {
		if ns.List(&list, client.MatchingLabels{names.LabelCluster: cluster}); len(list.Items) != 1 {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		return nil
	})
	return &list.Items[0]
}

// awaitWords waits until a cluster's status message holds the given words.
func awaitWords(t *testing.T, ns *harness.NS, cluster *unstructured.Unstructured, words string) v1alpha1.KubernetesClusterStatus {
	t.Helper()
	var status v1alpha1.KubernetesClusterStatus
	harness.Eventually(t, "a message with "+words, func() error {
		if status = ns.Status(cluster); !strings.Contains(status.Message, words) {
			return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
		}
		return nil
	})
	return status
}

// One cluster serves for all steps, since starting it costs more than any of them.
func TestAControlPlaneSleepsAndRotatesItsCA(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	useTunnel(t, ns)
	kc := ns.Cluster("demo", singleNode)
	ns.WaitReady(kc)
	for _, step := range []func(*testing.T, *harness.NS, *unstructured.Unstructured){
		hibernationIsRefusedOrMakesARoundTrip,
		aNewCAReachesEveryClientAndABrokenTunnelShows,
	} {
		step(t, ns, kc)
	}
}
