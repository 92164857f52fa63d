package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/staging"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// PlanCatalog says how a Catalog would reach the clusters, by the provider's own planner.
func (c *Connection) PlanCatalog(ctx context.Context, path string, objects []safeyaml.Object) (plan.Plan, error) {
	admitted, err := render.CatalogAmong(ctx, path, objects)
	if err != nil {
		return plan.Plan{}, err
	}
	in := plan.CatalogInput{Now: time.Now()}
	var errs [4]error
	in.Next, errs[0] = render.Host{Catalog: admitted}.Site()
	in.Present, errs[1] = catalog.Load(ctx, c)
	in.Revisions, errs[2] = catalog.LoadRevisions(ctx, c)
	in.Clusters, errs[3] = staging.Read(ctx, c)
	if err := errors.Join(errs[:]...); kerrors.IsForbidden(err) {
		return plan.Plan{}, fmt.Errorf("planning a Catalog takes an admin's rights: %w", err)
	} else if err != nil {
		return plan.Plan{}, err
	}
	return plan.MakeForCatalog(in)
}
