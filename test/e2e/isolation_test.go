package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

const allowAllEgress = `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: allow-all}
spec: {podSelector: {}, policyTypes: [Egress], egress: [{}]}`

func TestAPodReachesItsOwnAPIAndNeitherTheHostNorANeighbour(t *testing.T) {
	parallel(t)
	harness.Sandbox(t).NeedStandIn(control.Kamaji, "NetworkPolicies are not enforced on a host with real nodes")
	if why := harness.Sandbox(t).NoPolicies; why != "" {
		harness.Unavailable(t, "NetworkPolicies are not enforced: "+why)
	}
	// One namespace holds both, so only the labels of their pods tell them apart.
	ns := harness.Namespace(t)
	ns.RealMachines()
	ns.Cluster("own", singleNode)
	ns.Cluster("neighbour", singleNode)
	own, neighbour := ns.Tenant("own"), ns.Tenant("neighbour")
	apiOf := func(tenant *harness.API) string {
		var endpoints discoveryv1.EndpointSliceList
		must.Succeed(t, tenant.List(t.Context(), &endpoints, client.InNamespace("default")))
		return fmt.Sprint(endpoints.Items[0].Endpoints[0].Addresses[0], ":", kamaji.APIPort)
	}
	own.WaitNodes(t, 1)
	kubelet := neighbour.WaitNodes(t, 1)[0].Status.Addresses[0].Address + ":10250"
	targets := []string{apiOf(own), apiOf(neighbour), kubelet, control.API}

	script := fmt.Sprintf(`for to in %s; do nc -w 3 ${to%%:*} ${to#*:} -e true && echo $to; done 2>/dev/null; true`, strings.Join(targets, " "))
	if reached := strings.Fields(own.RunPod(t, "isolated", script)); !slices.Equal(reached, targets[:1]) {
		t.Errorf("of %v, the pod reaches %v, want only the first", targets, reached)
	}
	// Only the policy stood in the way.
	ns.Apply(allowAllEgress)
	if reached := strings.Fields(own.RunPod(t, "allowed", script)); !slices.Equal(reached, targets) {
		t.Errorf("with all egress allowed, the pod reaches %v, want %v", reached, targets)
	}
}
