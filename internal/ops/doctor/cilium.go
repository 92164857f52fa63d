package doctor

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

const ciliumDefaultPort = 8472

func checkCilium(ctx context.Context, e *exam) (string, error) {
	var configs corev1.ConfigMapList
	if err := e.List(ctx, &configs, client.MatchingFields{"metadata.name": "cilium-config"}); err != nil || len(configs.Items) == 0 {
		return "the host does not run it", err
	}
	config := configs.Items[0].Data
	// Socket load balancing rewrites a Service's address at connect(), which a VM never calls on the host.
	socketLB := config["kube-proxy-replacement"] == "true" || config["bpf-lb-sock"] == "true"
	if socketLB && config["bpf-lb-sock-hostns-only"] != "true" {
		e.note(Failed, "it translates Services only in sockets, so no VM reaches its API", "set its Helm value socketLB.hostNamespaceOnly to true, and restart it")
	}
	var controlPlanes infra.ControlPlaneList
	if err := e.List(ctx, &controlPlanes); err != nil && !absent(err) {
		return "", err
	}
	// Geneve's default port, 6081, is no tenant's.
	port := config["tunnel-port"]
	if config["routing-mode"] != "native" && config["tunnel-protocol"] != "geneve" {
		port = cmp.Or(port, fmt.Sprint(ciliumDefaultPort))
	}
	for _, cp := range controlPlanes.Items {
		if seen := cp.Status.AtProvider; seen.Version != "" && port == fmt.Sprint(cmp.Or(seen.VXLANPort, ciliumDefaultPort)) {
			e.note(Warning, fmt.Sprintf("it drops the tunnels of %s/%s, which by default use its own port, %s", cp.Namespace, cp.Name, port),
				fmt.Sprintf("set that cluster's addons.cilium.valuesOverride.tunnelPort to %d", catalog.VXLANPort))
		}
	}
	return "VMs reach Services, and no cluster shares its tunnel's port", nil
}
