package ml

import (
	"errors"
	"slices"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/charts"
	stack "github.com/skerry-dev/skerry/internal/charts/ml"
)

// planInfrastructure plans the GPU Operator, with NVLink off if the cluster's GPUs need that.
//
// A change of that setting evicts every pod that uses a GPU. So it follows the
// cluster's own gpuOperator addon, which knows of maintenance. Without that
// addon, it is fixed once the operator is installed.
func planInfrastructure(in *compose.Input, spec *v1alpha1.MLInfrastructureSpec, t target) (stack.Plan, error) {
	cat := &in.Catalog.CatalogSpec
	needed := slices.ContainsFunc(t.gpus, func(gpu infra.GPU) bool { return charts.NeedsNVLinkOff(cat, gpu.Name) })

	operator, shared := in.Observed(stack.GPUOperatorComponent+"/"+charts.GPUOperator), false
	if len(t.gpus) > 0 {
		for _, addon := range t.addons() {
			if addon.Text("spec", "forProvider", "releaseName") == charts.GPUOperator && addon.Text("spec", "forProvider", "controlPlane") == t.controlPlane {
				operator, shared = addon, true
			}
		}
	}
	var dependsOn []string
	var revision int32
	if err := errors.Join(
		operator.Decode(&dependsOn, "spec", "forProvider", "dependsOn"),
		operator.Decode(&revision, "status", "atProvider", "revision"),
	); err != nil {
		return stack.Plan{}, err
	}
	t.DisableNVLink = charts.HasNVLinkOff(dependsOn) || (needed && !shared && revision == 0)

	plan, err := stack.Infrastructure(spec, t.Target, cat)
	if needed && !shared && !t.DisableNVLink {
		plan.Warnings = append(plan.Warnings, infra.Warnf("NVLinkOn",
			"the cluster has GPUs that start CUDA only with NVLink off: set its addons.gpuOperator.enabled, which restarts every GPU pod"))
	}
	return plan, err
}
