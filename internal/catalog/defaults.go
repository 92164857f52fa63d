package catalog

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// Defaults returns the choices that hold where the admin makes none.
func Defaults() *Catalog {
	return &Catalog{withAddonDefaults(v1alpha1.CatalogSpec{
		DefaultVersion: "v1.35",
		Versions:       versions(),
		InstanceTypes:  instanceTypes(),
		GPUs:           gpus(),
		// Kamaji's own default ranges are those of a typical host.
		Network:       v1alpha1.Network{PodCIDR: "10.243.0.0/16", ServiceCIDR: "10.95.0.0/16"},
		Ingress:       v1alpha1.Ingress{Port: 443},
		ControlPlanes: v1alpha1.ControlPlanes{ServiceType: corev1.ServiceTypeClusterIP},
		// Private, shared and link-local ranges: a typical host's own, and cloud metadata.
		Isolation: v1alpha1.Isolation{BlockedCIDRs: []string{
			"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7", "fe80::/10",
		}},
		Images: v1alpha1.Images{
			// The driver has no tag but latest.
			CSIDriver:      "quay.io/kubevirt/kubevirt-csi-driver@sha256:44c98353e6137455d6a393ad13e04f60e10ee49fdcd00cf078f7f7084714f409",
			CSIProvisioner: "registry.k8s.io/sig-storage/csi-provisioner:v5.3.0",
			CSIAttacher:    "registry.k8s.io/sig-storage/csi-attacher:v4.9.0",
			CSIResizer:     "registry.k8s.io/sig-storage/csi-resizer:v1.13.1",
			CloudProvider:  "quay.io/kubevirt/kubevirt-cloud-controller-manager:v0.5.1",
		},
		Nodes: v1alpha1.Nodes{
			ScaleDownAfter: &metav1.Duration{Duration: 10 * time.Minute},
			TokenLifetime:  "15m", JoinTimeout: "15m", StartupTimeout: "30m", UnreadyTimeout: "5m",
			RepairBackoff: "1m", CapacityTimeout: "1m", DetachTimeout: "5m", EvacuationTimeout: "10m",
		},
	})}
}

// versions names the last Ubuntu 24.04 containerDisks that Cozystack published.
func versions() map[string]v1alpha1.Version {
	all := map[string]v1alpha1.Version{}
	for patch, digest := range map[string]string{
		"v1.30.14": "c4a4fb57a7fc921eea1941f825b9494791c6c73e5bec596b1a296cfae538e17f",
		"v1.31.14": "0b9349137056e05bd99ede79fc650e293aa296b65126fa7a916a299096606340",
		"v1.32.12": "7042a8ad12a73c5a18002eae195a888cbda5b21251043c27faf8d11bec9cb3d2",
		"v1.33.8":  "7cb962b00258485ae576d0ce41209fb6209a41ac617cb1e89a1116210e9bb791",
		"v1.34.4":  "3a084dfad0171d9779b56ac36331521088f3506b2bf00da9c115848df4e37272",
		"v1.35.1":  "cac4d5ed8a4178761309bb308f961c990f5c0521d7bf943a601deee498a07112",
	} {
		all[Minor(patch)] = v1alpha1.Version{
			Patch:     patch,
			Image:     "ghcr.io/cozystack/cozystack/ubuntu-container-disk:" + Minor(patch) + "-v1.5.4@sha256:" + digest,
			GPUDriver: v1alpha1.GPUDriverInstallable,
		}
	}
	return all
}

func instanceTypes() map[string]v1alpha1.InstanceType {
	size := func(cpu, memory string) v1alpha1.InstanceType {
		return v1alpha1.InstanceType{Resources: infra.Resources{
			CPU: new(resource.MustParse(cpu)), Memory: new(resource.MustParse(memory)),
		}}
	}
	return map[string]v1alpha1.InstanceType{
		// 2 GiB for each core.
		"s1.nano": size("250m", "512Mi"), "s1.micro": size("500m", "1Gi"), "s1.small": size("1", "2Gi"),
		"s1.medium": size("2", "4Gi"), "s1.large": size("4", "8Gi"), "s1.xlarge": size("8", "16Gi"),
		"s1.3large": size("12", "24Gi"), "s1.2xlarge": size("16", "32Gi"), "s1.3xlarge": size("24", "48Gi"),
		"s1.4xlarge": size("32", "64Gi"), "s1.8xlarge": size("64", "128Gi"),
		// 4 GiB for each core, from medium up.
		"u1.nano": size("1", "512Mi"), "u1.micro": size("1", "1Gi"), "u1.small": size("1", "2Gi"),
		"u1.medium": size("1", "4Gi"), "u1.2xmedium": size("2", "4Gi"), "u1.large": size("2", "8Gi"),
		"u1.xlarge": size("4", "16Gi"), "u1.2xlarge": size("8", "32Gi"), "u1.4xlarge": size("16", "64Gi"),
		"u1.8xlarge": size("32", "128Gi"),
		// 8 GiB for each core.
		"m1.large": size("2", "16Gi"), "m1.xlarge": size("4", "32Gi"), "m1.2xlarge": size("8", "64Gi"),
		"m1.4xlarge": size("16", "128Gi"), "m1.8xlarge": size("32", "256Gi"),
	}
}

func gpus() map[string]v1alpha1.GPUModel {
	return map[string]v1alpha1.GPUModel{
		"nvidia.com/AD102GL_L40S":         {PCIVendorSelector: "10DE:26B9"},
		"nvidia.com/GA100_A100_SXM4_40GB": {PCIVendorSelector: "10DE:20B0"},
		"nvidia.com/GA100_A100_SXM4_80GB": {PCIVendorSelector: "10DE:20B2"},
		"nvidia.com/GA100_A100_PCIE_40GB": {PCIVendorSelector: "10DE:20F1"},
		"nvidia.com/GA100_A100_PCIE_80GB": {PCIVendorSelector: "10DE:20B5"},
		"nvidia.com/GH100_H100_SXM5_80GB": {PCIVendorSelector: "10DE:2330"},
		"nvidia.com/GH100_H100_PCIE":      {PCIVendorSelector: "10DE:2331"},
		"nvidia.com/GH100_H100L_94GB":     {PCIVendorSelector: "10DE:2321"},
	}
}
