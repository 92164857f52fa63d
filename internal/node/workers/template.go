package workers

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// hashScheme must change if TemplateHash ever gives an existing group another
// value. The planner then restamps machines instead of replacing them.
const hashScheme = "1"

// TemplateHash covers what a user chose that only a new VM can change. Fields
// that are not set add nothing, so a release may add fields without moving it.
func TemplateHash(group *infra.NodeGroup) string { return templateHash(group, infra.NodeTuning{}) }

func templateHash(group *infra.NodeGroup, tuning infra.NodeTuning) string {
	hash := sha256.New()
	add := func(field, value string) {
		if value != "" {
			_, _ = fmt.Fprintf(hash, "%q=%q\n", field, value) // Writing to a hash cannot fail.
		}
	}
	add("instanceType", group.InstanceType)
	add("cpu", canonicalCPU(group.Resources.CPU))
	add("memory", canonicalBytes(group.Resources.Memory))
	add("ephemeralStorage", canonicalBytes(&group.EphemeralStorage))
	add("cloudInit", group.CloudInit)

	var gpus []string
	for _, gpu := range group.GPUs {
		gpus = append(gpus, gpu.Name)
	}
	for _, gpu := range slices.Sorted(slices.Values(gpus)) {
		add("gpu", gpu)
	}
	for _, key := range slices.Sorted(maps.Keys(group.HostSelector)) {
		add("hostSelector", key+"="+group.HostSelector[key])
	}
	add("launcherCPU.request", canonicalCPU(tuning.LauncherCPU.Request))
	add("launcherCPU.limit", canonicalCPU(tuning.LauncherCPU.Limit))
	if k := tuning.Kubelet; k != nil {
		add("systemReserved.cpu", canonicalCPU(k.SystemReserved.CPU))
		add("systemReserved.memory", canonicalBytes(k.SystemReserved.Memory))
		add("kubeReserved.cpu", canonicalCPU(k.KubeReserved.CPU))
		add("kubeReserved.memory", canonicalBytes(k.KubeReserved.Memory))
		add("evictionHardMemory", k.EvictionHardMemory)
		add("evictionSoftMemory", k.EvictionSoftMemory)
	}
	return fmt.Sprintf("%s:%x", hashScheme, hash.Sum(nil)[:8])
}

// canonicalCPU and canonicalBytes spell equal amounts alike: 2000m as 2, 1024Mi as 1Gi.
func canonicalCPU(q *resource.Quantity) string {
	if q == nil {
		return ""
	}
	return resource.NewMilliQuantity(q.MilliValue(), resource.DecimalSI).String()
}

func canonicalBytes(q *resource.Quantity) string {
	if q == nil {
		return ""
	}
	return resource.NewQuantity(q.Value(), resource.BinarySI).String()
}

func quantityOr(text string, fallback resource.Quantity) resource.Quantity {
	if q, err := resource.ParseQuantity(text); err == nil {
		return q
	}
	return fallback
}
