package gpu

import (
	"cmp"
	"fmt"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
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

// Unoffered returns advice for each of the report's models that no host node offers.
// Other models of the Catalog say nothing: KubeVirt advertises a device only once it is permitted.
func (r Report) Unoffered() []string {
	var advice []string
	for _, row := range r {
		if row.Total == 0 {
			advice = append(advice, Advice(row.Model, row.Device))
		}
	}
	return advice
}
