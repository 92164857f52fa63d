package catalog

import (
	"cmp"
	"time"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func gpus() map[string]v1alpha1.GPUModel {
	return map[string]v1alpha1.GPUModel{
		"nvidia.com/AD102GL_L40S":         {PCIVendorSelector: "10DE:26B9"},
		"nvidia.com/GA100_A100_SXM4_40GB": {PCIVendorSelector: "10DE:20B0", DisableNVLink: new(true)},
		"nvidia.com/GA100_A100_SXM4_80GB": {PCIVendorSelector: "10DE:20B2", DisableNVLink: new(true)},
		"nvidia.com/GA100_A100_PCIE_40GB": {PCIVendorSelector: "10DE:20F1"},
		"nvidia.com/GA100_A100_PCIE_80GB": {PCIVendorSelector: "10DE:20B5"},
		"nvidia.com/GH100_H100_SXM5_80GB": {PCIVendorSelector: "10DE:2330", DisableNVLink: new(true)},
		"nvidia.com/GH100_H100_PCIE":      {PCIVendorSelector: "10DE:2331"},
		"nvidia.com/GH100_H100L_94GB":     {PCIVendorSelector: "10DE:2321"},
	}
}

// Reclaim returns how a model's borrowed GPUs are taken back, with the defaults filled in.
func (c *Catalog) Reclaim(model string) v1alpha1.Reclaim {
	r := c.GPUs[model].Reclaim
	return v1alpha1.Reclaim{Notice: cmp.Or(r.Notice, "2m"), MinRuntime: cmp.Or(r.MinRuntime, "10m"), LoanTerm: cmp.Or(r.LoanTerm, "4h")}
}

// ScaleDownAfter is how long an idle node of a group stays, whoever waits for it.
func (c *Catalog) ScaleDownAfter(group *infra.NodeGroup) time.Duration {
	after := cmp.Or(group.ScaleDownAfter, c.Nodes.ScaleDownAfter).Duration
	if bound := c.Nodes.MaxScaleDownAfter.Duration(); bound > 0 && len(group.GPUs) > 0 {
		return min(after, bound)
	}
	return after
}

// IdleTime is how long an idle node of a group stays while nobody waits for it.
func (c *Catalog) IdleTime(group *infra.NodeGroup) time.Duration {
	idle := c.ScaleDownAfter(group)
	for _, gpu := range group.GPUs {
		idle = max(idle, c.GPUs[gpu.Name].KeepWarm.Duration())
	}
	return idle
}
