package cluster

import (
	"errors"
	"fmt"
	"slices"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

// nodePool resolves a group against the Catalog. It sets no replicas: those
// are the autoscaler's.
func (c *cluster) nodePool(name string, version catalogv1.Version) (infra.NodePoolParameters, error) {
	group, path := c.spec.NodeGroups[name], "spec.nodeGroups."+name

	hadType := c.Observed(KeyNodePool+name).Text("spec", "forProvider", "instanceType") == group.InstanceType
	size, err := c.Catalog.InUse(hadType).Size(group.InstanceType, group.Resources)
	refusals := []error{at(path+".instanceType", err)}
	var tuning infra.NodeTuning
	if err == nil {
		tuning, err = c.tuning(name, size)
		refusals = append(refusals, err)
	}
	for i, gpu := range group.GPUs {
		if slices.Index(group.GPUs, gpu) == i {
			_, err := c.Catalog.InUse(c.Observed(keyGPUDevice + gpu.Name).Exists()).GPU(gpu.Name)
			refusals = append(refusals, at(fmt.Sprintf("%s.gpus[%d].name", path, i), err))
		}
	}
	hasGPUs := len(group.GPUs) > 0
	if hasGPUs && version.GPUDriver == catalogv1.GPUDriverUnsupported {
		refusals = append(refusals, fmt.Errorf(
			"%s.gpus: the node image of %s has no GPU driver and can be given none: choose another version, or ask the platform's admin for another image",
			path, catalog.Minor(version.Patch)))
	}

	return infra.NodePoolParameters{
		NodeGroup:   group,
		NodeTuning:  tuning,
		Group:       name,
		Version:     version.Patch,
		Image:       c.Catalog.MirrorImage(version.Image),
		Size:        size,
		AwaitGPUs:   hasGPUs && c.spec.Addons.GPUOperator.Enabled,
		Maintenance: c.maintenance(),
	}, errors.Join(refusals...)
}

// gpuModels lists, once each, the models that any group uses.
func (c *cluster) gpuModels() []string {
	var models []string
	for _, group := range c.spec.NodeGroups {
		for _, gpu := range group.GPUs {
			models = append(models, gpu.Name)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}
