package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Quiet returns a manager whose client drops status updates that change
// nothing. crossplane-runtime's reconcilers send one on every reconcile.
func Quiet(mgr manager.Manager) manager.Manager { return paced(mgr, unpaced{}, nil) }

// paced is Quiet, and also delays the status updates that a pace holds back.
func paced(mgr manager.Manager, p pace, requeue *Requeuer) manager.Manager {
	return quietManager{mgr, quietClient{mgr.GetClient(), cache.NewExpiring(), p, requeue}}
}

type pace interface {
	// hold returns how long a changed status has yet to wait.
	hold(stored, updated client.Object) time.Duration
	// done ends the wait of an object whose status is stored.
	done(types.UID)
}

type unpaced struct{}

func (unpaced) hold(_, _ client.Object) time.Duration { return 0 }
func (unpaced) done(types.UID)                        {}

type quietManager struct {
	manager.Manager
	client quietClient
}

func (m quietManager) GetClient() client.Client { return m.client }

// longestLag is how long a cache may take to show a write.
const longestLag = 10 * time.Minute

type quietClient struct {
	client.Client
	// written holds the resource version of each object's last update, by UID.
	written *cache.Expiring
	pace    pace
	requeue *Requeuer
}

func (c quietClient) Status() client.SubResourceWriter { return quietStatus{c.Client.Status(), c} }

type quietStatus struct {
	client.SubResourceWriter
	client quietClient
}

func (s quietStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	if stored := s.client.stored(ctx, object); stored != nil {
		if sameStatus(stored, object) {
			s.client.pace.done(object.GetUID())
			return nil
		}
		if wait := s.client.pace.hold(stored, object); wait > 0 {
			s.client.requeue.After(client.ObjectKeyFromObject(object), wait)
			return nil
		}
	}
	err := s.SubResourceWriter.Update(ctx, object, options...)
	if err == nil {
		s.client.written.Set(object.GetUID(), object.GetResourceVersion(), longestLag)
		s.client.pace.done(object.GetUID())
	}
	return err
}

// stored returns an object as it is stored, or nil. A cache that has yet to
// show our last update cannot tell: a status that goes back to what it was
// would look unchanged, and nothing would trigger another reconcile.
func (c quietClient) stored(ctx context.Context, object client.Object) client.Object {
	stored := object.DeepCopyObject().(client.Object)
	if c.Get(ctx, client.ObjectKeyFromObject(object), stored) != nil {
		return nil
	}
	if last, ok := c.written.Get(object.GetUID()); ok {
		if order, err := resourceversion.CompareResourceVersion(stored.GetResourceVersion(), last.(string)); err != nil || order < 0 {
			return nil
		}
	}
	return stored
}

// sameStatus compares as the API server would store: times to the second, and
// empty as absent.
func sameStatus(a, b client.Object) bool {
	first, second := statusJSON(a), statusJSON(b)
	return first != nil && bytes.Equal(first, second)
}

func statusJSON(object client.Object) json.RawMessage {
	var parts struct {
		Status json.RawMessage `json:"status"`
	}
	encoded, err := json.Marshal(object)
	if err != nil || json.Unmarshal(encoded, &parts) != nil {
		return nil
	}
	return parts.Status
}
