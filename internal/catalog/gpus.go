package catalog

import "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"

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
