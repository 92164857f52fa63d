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
	return &Catalog{CatalogSpec: withAddonDefaults(v1alpha1.CatalogSpec{
		DefaultVersion: "v1.36",
		Versions:       versions(),
		InstanceTypes:  instanceTypes(),
		GPUs:           gpus(),
		// Kamaji's own default ranges are those of a typical host. A /14 holds 1,024 nodes.
		Network:       v1alpha1.Network{PodCIDR: "10.240.0.0/14", ServiceCIDR: "10.95.0.0/16"},
		Ingress:       v1alpha1.Ingress{Port: 443},
		ControlPlanes: v1alpha1.ControlPlanes{ServiceType: corev1.ServiceTypeClusterIP, CPUOvercommit: 10},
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
			MigrationTimeout: "15m",
		},
	})}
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
