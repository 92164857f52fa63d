package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	quota "k8s.io/apiserver/pkg/quota/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

// planRoom warns if the control plane and the added nodes do not fit the namespace's quotas, or the free GPUs.
func (p *Plan) planRoom(in Input, stored, composed parts) {
	// Kamaji starts all of a control plane's new pods before it stops an old one.
	var need corev1.ResourceList
	if cp := composed.controlPlane; stored.controlPlane == nil || p.restartsAPI(stored.controlPlane.Parameters(), cp.Parameters()) {
		need = kamaji.Footprint(cp.Parameters(), in.Catalog.ControlPlanes.CPUOvercommit)
		p.ControlPlaneCapacity = need.DeepCopy()
	}
	for _, g := range p.NodeGroups {
		for name, amount := range g.Spare {
			need = quota.Add(need, corev1.ResourceList{name: amount})
			if name == corev1.ResourceMemory {
				need = quota.Add(need, corev1.ResourceList{corev1.ResourceLimitsMemory: amount})
			}
		}
	}

	for _, q := range in.Room.Quotas {
		left := quota.Subtract(q.Spec.Hard, q.Status.Used)
		for _, key := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
			needed, free := need[corev1.ResourceName(strings.TrimPrefix(string(key), corev1.DefaultResourceRequestsPrefix))], left[key]
			if needed.Sign() > 0 && needed.Cmp(free) > 0 {
				p.Warnings = append(p.Warnings, fmt.Sprintf("this needs %s of %s, and ResourceQuota %s has %s left: ask for less, or for more quota", &needed, key, q.Name, &free))
			}
		}
	}

	added := map[string]int64{}
	for _, pool := range composed.pools {
		if i := slices.IndexFunc(p.NodeGroups, func(g Group) bool { return g.Name == pool.Parameters().Group }); i >= 0 {
			for _, gpu := range pool.Parameters().GPUs {
				added[gpu.Name] += int64(p.NodeGroups[i].Added)
			}
		}
	}
	for _, model := range slices.Sorted(maps.Keys(added)) {
		if free, counted := in.FreeGPUs[model]; counted && free < added[model] {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the new nodes need %d of %s, and %d are free: the rest wait in line", added[model], model, free))
		}
	}
}

func (p *Plan) restartsAPI(before, after *infra.ControlPlaneParameters) bool {
	pods := func(spec *infra.ControlPlaneParameters) []any {
		return []any{spec.Components, spec.Host, spec.OIDC == nil, spec.Audit, spec.EncryptSecrets, spec.Hibernation.Enabled && !after.Hibernation.Enabled}
	}
	return len(p.Upgrade) > 0 || after.Replicas > before.Replicas || !equality.Semantic.DeepEqual(pods(before), pods(after))
}
