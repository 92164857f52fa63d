package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Quiet returns a manager whose client drops status updates that change
// nothing. crossplane-runtime's reconcilers send one on every pass.
func Quiet(mgr manager.Manager) manager.Manager {
	return quietManager{mgr, quietClient{mgr.GetClient(), cache.NewExpiring()}}
}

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
}

func (c quietClient) Status() client.SubResourceWriter { return quietStatus{c.Client.Status(), c} }

type quietStatus struct {
	client.SubResourceWriter
	quietClient quietClient
}

func (s quietStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	if s.quietClient.holds(ctx, object) {
		return nil
	}
	err := s.SubResourceWriter.Update(ctx, object, options...)
	if err == nil {
		s.quietClient.written.Set(object.GetUID(), object.GetResourceVersion(), longestLag)
	}
	return err
}

// holds reports whether an object's status is stored already. A cache that has
// yet to show our last update cannot tell: a status that goes back to what it
// was would look unchanged, and nothing would wake the reconciler again.
func (c quietClient) holds(ctx context.Context, object client.Object) bool {
	stored := object.DeepCopyObject().(client.Object)
	if c.Get(ctx, client.ObjectKeyFromObject(object), stored) != nil {
		return false
	}
	if last, ok := c.written.Get(object.GetUID()); ok {
		if order, err := resourceversion.CompareResourceVersion(stored.GetResourceVersion(), last.(string)); err != nil || order < 0 {
			return false
		}
	}
	return sameStatus(stored, object)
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
