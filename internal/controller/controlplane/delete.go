package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/internal/schema"
	"github.com/skerry-dev/skerry/internal/scope"
)

// remains are what is left of a cluster that is being deleted. Finding and
// removing them never involves the tenant's API.
type remains struct {
	// held is true while it is open whether the cluster is being deleted too.
	held  bool
	pools []string
	// running is the TenantControlPlane and its parts.
	running, published []client.Object

	// The rest is looked for only when all of that is gone.
	services, volumes []client.Object
	datastoreSecret   *corev1.Secret
	claims            bool
}

func (r *remains) none() bool {
	return len(r.pools)+len(r.running)+len(r.published)+len(r.services)+len(r.volumes) == 0 && r.datastoreSecret == nil && !r.claims && !r.held
}

// findRemains reads from caches while there is something to wait for, and past
// them before it says that nothing is left.
func (e *external) findRemains(ctx context.Context, cp scope.ControlPlane) (*remains, error) {
	p, r := placeOf(cp), &remains{}
	if stays, err := e.clusterStays(ctx, cp); stays || err != nil {
		// With nothing left to remove, the ControlPlane goes, and Crossplane composes it again.
		wait := cp.GetDeletionTimestamp().Add(recomposeAfter).Sub(e.Clock.Now())
		if r.held = wait > 0; r.held {
			e.requeue.After(client.ObjectKeyFromObject(cp), wait)
		}
		return r, err
	}
	pools, err := e.scope.NodePools.Under(ctx, e.kube, client.ObjectKeyFromObject(cp))
	if err != nil {
		return nil, err
	}
	for _, pool := range pools {
		r.pools = append(r.pools, pool.GetName())
	}
	if slices.Sort(r.pools); len(r.pools) > 0 {
		return r, nil
	}

	tcp, err := e.tenantControlPlane(ctx, p)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	onHost, atHome := e.host.Live, e.home.Live
	if tcp != nil {
		onHost, atHome = e.host.Client, e.home.Client
	}
	if r.running, err = listParts(ctx, onHost, p, partKinds...); err != nil {
		return nil, err
	}
	if r.published, err = listParts(ctx, atHome, p, secretKind); err != nil {
		return nil, err
	}
	routes, err := e.findGatewayRoutes(ctx, p, tcp)
	if err != nil {
		return nil, err
	}
	// The TenantControlPlane says that there may be routes, so it outlives them.
	if r.running = append(r.running, routes...); tcp != nil && len(routes) == 0 {
		r.running = append(r.running, tcp)
	}
	if len(r.running) > 0 {
		return r, nil
	}
	return r, e.findLeftovers(ctx, p, r)
}

// recomposeAfter is how long a ControlPlane waits for the deletion of its cluster to
// follow its own. One that came between its end and its return would find nothing to sweep.
const recomposeAfter = 15 * time.Second

// clusterStays reports whether a ControlPlane was deleted from under a cluster that still wants it.
func (e *external) clusterStays(ctx context.Context, cp scope.ControlPlane) (bool, error) {
	owner := metav1.GetControllerOf(cp)
	if owner == nil {
		return false, nil
	}
	if _, ours := schema.Find(kschema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()); !ours {
		return false, nil
	}
	going, err := scope.ParentGoing(ctx, e.home.Live, cp)
	return !going, err
}

func (e *external) findGatewayRoutes(ctx context.Context, p place, tcp *kamaji.TenantControlPlane) ([]client.Object, error) {
	site, err := catalog.Load(ctx, e.kube)
	if err != nil || !mayHaveGatewayRoutes(site, tcp) {
		return nil, err
	}
	routes, err := listParts(ctx, e.host.Live, p, gatewayRouteKinds...)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return routes, err
}

func (e *external) findLeftovers(ctx context.Context, p place, r *remains) error {
	stamped := []client.ListOption{client.InNamespace(p.namespace), client.MatchingLabels(p.stamp())}
	services, disks := &corev1.ServiceList{}, &cdiv1.DataVolumeList{}
	if err := e.host.Live.List(ctx, services, stamped...); err != nil {
		return fmt.Errorf("cannot list the cluster's load balancers: %w", err)
	}
	for i := range services.Items {
		r.services = append(r.services, &services.Items[i])
	}
	if err := e.host.Live.List(ctx, disks, stamped...); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("cannot list the cluster's volumes: %w", err)
	}
	for i := range disks.Items {
		r.volumes = append(r.volumes, &disks.Items[i])
	}

	secret := &corev1.Secret{}
	switch err := e.host.Live.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: kamaji.DataStoreSecret(p.name)}, secret); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return fmt.Errorf("cannot read Kamaji's datastore Secret: %w", err)
	case controllerutil.ContainsFinalizer(secret, kamaji.FinalizerDataStoreSecret):
		r.datastoreSecret = secret
	}

	verdict, err := claims.HostNames.Check(ctx, e.host.Live, p.owner())
	r.claims = !verdict.Recorded
	return err
}

// Delete goes in three rounds. Pools go first, so that no VM is left without its
// network policy. Then the API and the helpers, so that nothing makes a volume
// or a load balancer any more. Then what they made, and last the host names.
func (e *external) Delete(ctx context.Context, cp scope.ControlPlane) (managed.ExternalDelete, error) {
	r, status := e.remains, cp.Observation()
	if r.held {
		return managed.ExternalDelete{}, nil
	}
	if len(r.pools) > 0 {
		setWarnings(status, infra.Warnf("DeletionWaits", "deletion waits for the NodePools %s", strings.Join(r.pools, ", ")))
		return managed.ExternalDelete{}, nil
	}
	status.Serving = false
	setWarnings(status)
	e.forget(client.ObjectKeyFromObject(cp))
	if len(r.running)+len(r.published) > 0 {
		return managed.ExternalDelete{}, errors.Join(remove(ctx, e.host.Live, r.running...), remove(ctx, e.home.Live, r.published...))
	}
	return managed.ExternalDelete{}, errors.Join(
		remove(ctx, e.host.Live, r.services...),
		e.releaseVolumes(ctx, cp, r.volumes),
		e.releaseDataStoreSecret(ctx, r.datastoreSecret),
		claims.HostNames.Release(ctx, e.host.Live, placeOf(cp).owner()),
	)
}

func (e *external) releaseVolumes(ctx context.Context, cp scope.ControlPlane, all []client.Object) error {
	retention := cp.Parameters().VolumeRetention
	for _, volume := range all {
		if err := volumes.Release(ctx, e.host.Live, volume, retention); err != nil {
			return err
		}
	}
	if retention == infra.VolumeRetentionRetain && len(all) > 0 {
		e.events.Event(cp, event.Normal("RetainedVolumes", fmt.Sprintf("Volumes kept: %d. List them with: kubectl get datavolumes -n %s -l %s=%s",
			len(all), cp.HostNamespace(), volumes.LabelRetainedFrom, placeOf(cp).name)))
	}
	return nil
}

// releaseDataStoreSecret works around a race in Kamaji: if the TenantControlPlane goes
// first, nobody removes this finalizer, and the namespace can never be deleted.
func (e *external) releaseDataStoreSecret(ctx context.Context, secret *corev1.Secret) error {
	if secret == nil {
		return nil
	}
	controllerutil.RemoveFinalizer(secret, kamaji.FinalizerDataStoreSecret)
	if err := e.host.Live.Update(ctx, secret); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("cannot release Secret %s: %w", secret.Name, err)
	}
	return nil
}
