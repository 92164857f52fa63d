package gpu

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

// Models returns the Catalog's policy for each model.
func Models(site *catalog.Catalog) map[string]sharing.Model {
	models := map[string]sharing.Model{}
	for name, model := range site.GPUs {
		reclaim := site.Reclaim(name)
		policy := sharing.Model{
			Guarantees: map[string]int{},
			Notice:     reclaim.Notice.Duration(), MinRuntime: reclaim.MinRuntime.Duration(), LoanTerm: reclaim.LoanTerm.Duration(),
		}
		for namespace, count := range model.Guarantees {
			policy.Guarantees[namespace] = int(count)
		}
		models[name] = policy
	}
	return models
}

// Limits lists the caps on a namespace's GPUs: the Catalog's, and those of its quotas.
//
// A launcher pod asks for its model by name, so the API server never applies a quota
// on nvidia.com/gpu. Skerry applies it to all models together.
func Limits(site *catalog.Catalog, namespace string, quotas []corev1.ResourceQuota) []sharing.Limit {
	const remedy = "free some, or ask the platform's admin for more"
	var limits []sharing.Limit
	fromCatalog := func(model, what string, limit int32, capped bool) {
		if capped {
			limits = append(limits, sharing.Limit{Model: model, Max: int(limit), Reason: fmt.Sprintf("the Catalog allows namespace %s %d %s: %s", namespace, limit, what, remedy)})
		}
	}
	fromQuotas := func(model string, resource corev1.ResourceName) {
		key := corev1.DefaultResourceRequestsPrefix + resource
		for _, quota := range quotas {
			// Whether a scoped quota covers a launcher pod is for the API server to say.
			scoped := len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil
			if hard, ok := quota.Spec.Hard[key]; ok && quota.Namespace == namespace && !scoped {
				limits = append(limits, sharing.Limit{
					Model: model, Max: int(hard.Value()), Reason: fmt.Sprintf("exceeded quota %s, which allows %d of %s: %s", quota.Name, hard.Value(), key, remedy),
				})
			}
		}
	}
	for name, model := range site.GPUs {
		limit, capped := model.Limit(namespace)
		fromCatalog(name, "of "+name, limit, capped)
		fromQuotas(name, corev1.ResourceName(name))
	}
	limit, capped := site.GPUTotals.Limit(namespace)
	fromCatalog("", "GPUs of all models together", limit, capped)
	fromQuotas("", gpushare.GPU)
	slices.SortFunc(limits, func(a, b sharing.Limit) int { return strings.Compare(a.Reason, b.Reason) })
	return limits
}
