package charts

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// driverParameters is the release and ConfigMap with the options of NVIDIA's kernel module.
// It is not among the operator's extraObjects, since an override would replace that list.
const driverParameters = "gpu-driver-parameters"

// NeedsNVLinkOff reports whether a GPU model starts CUDA only with NVLink off. Passed
// through without its NVSwitch, such a GPU waits for a fabric that never comes up.
func NeedsNVLinkOff(cat *catalogv1.CatalogSpec, model string) bool {
	return ptr.Deref(cat.GPUs[model].DisableNVLink, false)
}

// HasNVLinkOff reports whether a GPU Operator with these dependencies was planned with NVLink off.
func HasNVLinkOff(dependsOn []string) bool { return slices.Contains(dependsOn, driverParameters) }

// disableNVLink adds the module's options, points the operator's values at them,
// and returns the release to depend on.
func (b *Builder) disableNVLink(v Settings) string {
	b.Objects(GPUOperator, driverParameters, corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: driverParameters, Namespace: GPUOperator},
		Data:       map[string]string{"nvidia.conf": "NVreg_NvLinkDisable=1\n"},
	})
	v["driver.kernelModuleConfig.name"] = driverParameters
	return driverParameters
}
