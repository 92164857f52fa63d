package addons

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

type gpuPods struct {
	Tolerations []corev1.Toleration `json:"tolerations"`
}

type gpuConfigured struct {
	Toggle
	Config struct {
		Name string `json:"name"`
	} `json:"config,omitzero"`
}

type gpuValues struct {
	Driver     Toggle  `json:"driver"`
	DaemonSets gpuPods `json:"daemonsets"`
	Discovery  struct {
		Worker gpuPods `json:"worker"`
	} `json:"node-feature-discovery"`
	Exporter struct {
		ServiceMonitor Toggle `json:"serviceMonitor"`
	} `json:"dcgmExporter"`
	MIG struct {
		Strategy string `json:"strategy"`
	} `json:"mig,omitzero"`
	MIGManager   *gpuConfigured `json:"migManager,omitempty"`
	DevicePlugin *gpuConfigured `json:"devicePlugin,omitempty"`
}

// GPUOperator adds NVIDIA's operator. With sharing, it divides GPUs as that says.
func (b *Builder) GPUOperator(sharing *v1alpha1.NvidiaGPUOperator) *infra.AddonParameters {
	// GPU groups are often tainted, and their nodes are useless without these pods.
	everywhere := gpuPods{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
	v := gpuValues{DaemonSets: everywhere}
	v.Discovery.Worker = everywhere
	v.Driver.Enabled = b.Catalog.Versions[b.Minor].GPUDriver != catalogv1.GPUDriverPreinstalled

	var configs []infra.AddonConfigMap
	if sharing != nil {
		configs = v.share(sharing)
	}
	r := b.Chart(GPUOperator, GPUOperator, v, b.AfterNetwork()...)
	r.NamespaceLabels = privileged()
	r.ConfigMaps = configs
	return r
}

// share points the values at the ConfigMaps that it returns.
func (v *gpuValues) share(want *v1alpha1.NvidiaGPUOperator) []infra.AddonConfigMap {
	var configs []infra.AddonConfigMap
	v.MIGManager = &gpuConfigured{Toggle: Toggle{Enabled: want.MIG.Enabled}}
	if want.MIG.Enabled {
		v.MIG.Strategy = want.MIG.Strategy
		v.MIGManager.Config.Name = string(want.MIG.ConfigRef)
		configs = append(configs, infra.AddonConfigMap{Name: v.MIGManager.Config.Name, Format: infra.FormatMIG})
	}
	if want.TimeSlicing.Enabled {
		v.DevicePlugin = &gpuConfigured{Toggle: Toggle{Enabled: true}}
		v.DevicePlugin.Config.Name = string(want.TimeSlicing.ConfigRef)
		configs = append(configs, infra.AddonConfigMap{
			Name:           v.DevicePlugin.Config.Name,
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
		b.Warn("gpuOperator is off, so pods cannot ask for the GPUs of %s: set addons.gpuOperator.enabled, unless an MLInfrastructure installs it", strings.Join(groups, ", "))
	}
}
