// Package addon reconciles Addons: each is one Helm release, or a share of one,
// in a target cluster.
//
// Observe gathers a snapshot, decide turns it into a state and at most one
// action, and Update starts that action in the background.
package addon

import (
	"context"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/helm/source"
	"github.com/skerry-dev/skerry/internal/scope"
)

// maxClients is how many targets keep a client, with its list of kinds.
// Each takes some 350 KiB, and one that is dropped costs two requests to make again.
const maxClients = 64

// A Controller serves both scopes, since their Addons can share a release.
type Controller struct {
	setup.Options
	kube client.Client
	live client.Reader

	charts    source.Store
	summaries *helm.Summaries
	clients   *lru.Cache
	ops       *operations

	once    sync.Once
	requeue setup.Requeuer
}

// New returns a controller whose Setup is to be called once for each scope.
func New() *Controller {
	return &Controller{summaries: helm.NewSummaries(), clients: lru.New(maxClients)}
}

// Setup starts reconciling the Addons of one scope.
func (c *Controller) Setup(mgr manager.Manager, o setup.Options, s scope.Scope) (err error) {
	c.once.Do(func() {
		c.Options, c.kube, c.live = o, mgr.GetClient(), mgr.GetAPIReader()
		c.ops = newOperations(o.Clock)
		err = mgr.Add(c.ops)
	})
	if err != nil {
		return err
	}
	connect := func(context.Context, scope.Addon) (managed.TypedExternalClient[scope.Addon], error) {
		return &external{Controller: c}, nil
	}
	b, reconciler := setup.Managed(mgr, o, s, s.Addons, &c.requeue, managed.TypedExternalConnectorFn[scope.Addon](connect), significant,
		managed.WithInitializers()) // It has no name on the host.
	if err := c.watch(mgr, b, s); err != nil {
		return err
	}
	return b.Complete(reconciler)
}
