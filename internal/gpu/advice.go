package gpu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/scope"
)

// Advice says what to check when no host node offers a permitted model.
func Advice(model string, device catalogv1.GPUModel) string {
	lead := "no host node offers " + model + ": check that "
	switch {
	case device.ExternalResourceProvider:
		return lead + "the device plugin that advertises it runs on the GPU hosts, and uses this resource name"
	case device.MDevNameSelector != "":
		return lead + fmt.Sprintf("the hosts run the vGPU driver, and that KubeVirt's mediatedDevicesConfiguration creates the type %q", device.MDevNameSelector)
	}
	return lead + fmt.Sprintf("the IOMMU is on, and that `lspci -nnk -d %s` on a GPU host shows the driver vfio-pci", cmp.Or(device.PCIVendorSelector, "10de:"))
}

// Unoffered returns advice for each model that a GPUDevice asks for and no
// host node offers. Other models of the Catalog say nothing: KubeVirt
// advertises a device only once it is permitted.
func Unoffered(ctx context.Context, host client.Reader) ([]string, error) {
	choices, err := catalog.Load(ctx, host)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		devices, err := s.GPUDevices.List(ctx, host)
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, device := range devices {
			wanted[device.Parameters().Model] = true
		}
	}
	nodes := &corev1.NodeList{}
	if err := host.List(ctx, nodes); err != nil {
		return nil, fmt.Errorf("cannot list the host's Nodes: %w", err)
	}
	var advice []string
	for _, model := range slices.Sorted(maps.Keys(wanted)) {
		if count, _ := (Inventory{Nodes: nodes.Items}).Count(model); count.Total == 0 {
			advice = append(advice, Advice(model, choices.GPUs[model]))
		}
	}
	return advice, nil
}
