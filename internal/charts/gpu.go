package charts

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// GPUOperator is the release and namespace of NVIDIA's operator.
const GPUOperator = "gpu-operator"

// gpuImages are the folders of the images that the operator starts.
var gpuImages = map[string]string{
	"validator.repository":      "nvcr.io/nvidia",
	"driver.repository":         "nvcr.io/nvidia",
	"driver.manager.repository": "nvcr.io/nvidia/cloud-native",
	"toolkit.repository":        "nvcr.io/nvidia/k8s",
	"devicePlugin.repository":   "nvcr.io/nvidia",
	"dcgmExporter.repository":   "nvcr.io/nvidia/k8s",
	"gfd.repository":            "nvcr.io/nvidia",
	"migManager.repository":     "nvcr.io/nvidia/cloud-native",
}

// GPUOperator adds NVIDIA's operator. With sharing, it divides GPUs as that says.
func (b *Builder) GPUOperator(sharing *v1alpha1.NvidiaGPUOperator) *infra.AddonParameters {
	// GPU groups are often tainted, and their nodes are useless without these pods.
	everywhere := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	v := Settings{
		"operator.annotations":                      Evictable(),
		"daemonsets.tolerations":                    everywhere,
		"node-feature-discovery.worker.tolerations": everywhere,
		"dcgmExporter.serviceMonitor.enabled":       false,
		"driver.enabled":                            b.installsGPUDriver(),
	}
	b.Mirror(v, gpuImages)

	var configs []infra.AddonConfigMap
	if sharing != nil {
		configs = shareGPUs(v, sharing)
	}
	if b.Minor != "" {
		// A GPU keeps its MIG mode from one VM to the next, so the manager must run
		// even to turn MIG off. In a VM, an A100 changes mode only with a reboot.
		v["migManager.enabled"] = true
		v["migManager.env"] = []corev1.EnvVar{{Name: "WITH_REBOOT", Value: "true"}}
	}
	dependsOn := b.AfterNetwork()
	if b.DisableNVLink {
		dependsOn = append(dependsOn, b.disableNVLink(v))
	}
	r := b.Chart(GPUOperator, GPUOperator, v, dependsOn...)
	r.NamespaceLabels = privileged()
	r.ConfigMaps = configs
	return r
}

// installsGPUDriver is false on the host, whose nodes bring their own. A cloud's
// nodes do not boot the Catalog's image.
func (b *Builder) installsGPUDriver() bool {
	return b.Hosted || (b.Minor != "" && b.Catalog.Versions[b.Minor].GPUDriver != catalogv1.GPUDriverPreinstalled)
}

// shareGPUs points the values at the ConfigMaps that it returns.
func shareGPUs(v Settings, want *v1alpha1.NvidiaGPUOperator) []infra.AddonConfigMap {
	var configs []infra.AddonConfigMap
	v["migManager.enabled"] = want.MIG.Enabled
	if want.MIG.Enabled {
		v["mig.strategy"] = want.MIG.Strategy
		v["migManager.config.name"] = want.MIG.ConfigRef
		configs = append(configs, infra.AddonConfigMap{Name: string(want.MIG.ConfigRef), Format: infra.FormatMIG})
	}
	if want.TimeSlicing.Enabled {
		v["devicePlugin.config.name"] = want.TimeSlicing.ConfigRef
		configs = append(configs, infra.AddonConfigMap{
			Name:           string(want.TimeSlicing.ConfigRef),
			Format:         infra.FormatTimeSlicing,
			DefaultKeyPath: "devicePlugin.config.default",
		})
	}
	return configs
}

func (b *Builder) clusterGPUs(spec *v1alpha1.KubernetesClusterSpec) {
	if spec.Addons.GPUOperator.Enabled {
		b.GPUOperator(nil).ValuesOverride = spec.Addons.GPUOperator.ValuesOverride
		return
	}
	groups := slices.DeleteFunc(slices.Sorted(maps.Keys(spec.NodeGroups)), func(name string) bool {
		return len(spec.NodeGroups[name].GPUs) == 0
	})
	if len(groups) > 0 {
		b.Warn("NoGPUOperator", "gpuOperator is off, so pods cannot ask for the GPUs of %s: set addons.gpuOperator.enabled, unless an MLInfrastructure installs it", strings.Join(groups, ", "))
	}
}
