package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/staging"
	"github.com/skerry-dev/skerry/internal/planner/waves"
)

// A Rollout is the way of the present Catalog through the fleet.
type Rollout struct {
	waves.Snapshot
	Status catalogv1.CatalogRevisionStatus
}

// Rollout takes an admin's rights.
func (c *Connection) Rollout(ctx context.Context, now time.Time) (r Rollout, err error) {
	site, siteErr := catalog.Load(ctx, c)
	revisions, revisionsErr := catalog.LoadRevisions(ctx, c)
	clusters, clustersErr := staging.Read(ctx, c)
	if err := errors.Join(siteErr, revisionsErr, clustersErr); err != nil {
		return r, err
	}
	// The provider's own revision counts, as this program may be of another release.
	for i := range revisions {
		if s := revisions[i].Status; s.Phase != "" && s.Phase != catalogv1.RolloutSuperseded {
			r.Status, site = s, site.At(&revisions[i])
		}
	}
	r.Snapshot, err = staging.Snapshot(site, revisions, clusters, now)
	return r, err
}

// PauseRollout sets the Catalog's rollout.paused.
func (c *Connection) PauseRollout(ctx context.Context, paused bool) error {
	site := &catalogv1.Catalog{ObjectMeta: metav1.ObjectMeta{Name: catalogv1.Name}}
	err := c.Patch(ctx, site, client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, `{"spec": {"rollout": {"paused": %t}}}`, paused)))
	if kerrors.IsNotFound(err) {
		site.Spec.Rollout.Paused = paused
		return c.Create(ctx, site)
	}
	return err
}
