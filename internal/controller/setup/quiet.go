package setup

import (
	"bytes"
	"context"
	"encoding/json"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Quiet returns a manager whose client drops status updates that change
// nothing. crossplane-runtime's reconcilers send one on every pass.
func Quiet(mgr manager.Manager) manager.Manager { return quietManager{mgr} }

type quietManager struct{ manager.Manager }

func (m quietManager) GetClient() client.Client { return quietClient{m.Manager.GetClient()} }

type quietClient struct{ client.Client }

func (c quietClient) Status() client.SubResourceWriter {
	return quietStatus{SubResourceWriter: c.Client.Status(), cache: c.Client}
}

type quietStatus struct {
	client.SubResourceWriter
	cache client.Reader
}

func (s quietStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	stored := object.DeepCopyObject().(client.Object)
	if err := s.cache.Get(ctx, client.ObjectKeyFromObject(object), stored); err == nil && sameStatus(stored, object) {
		return nil
	}
	return s.SubResourceWriter.Update(ctx, object, options...)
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
