// Package provisioning reads and answers a tenant's ProvisioningRequests, the API
// by which Kueue asks an autoscaler for all of a job's nodes before it starts the job.
package provisioning

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/tenant"
)

// Resource is where a tenant serves them.
var Resource = schema.GroupVersionResource{Group: "autoscaling.x-k8s.io", Version: "v1", Resource: "provisioningrequests"}

// The classes that Skerry serves. A request of another is left to whoever knows it.
const (
	ClassScaleUp = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
	ClassCheck   = "check-capacity.autoscaling.x-k8s.io"
)

// The conditions. CapacityRevoked is never set: Kueue would deactivate the job
// for good, although a reclaimed node is one that comes back.
const (
	Accepted       = "Accepted"
	Provisioned    = "Provisioned"
	Failed         = "Failed"
	BookingExpired = "BookingExpired"
)

// maxOpen is how many open requests are read of one tenant.
const maxOpen = 256

// A Request is the part of a ProvisioningRequest that Skerry uses.
type Request struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Class   string `json:"provisioningClassName"`
		PodSets []struct {
			Template struct {
				Name string `json:"name"`
			} `json:"podTemplateRef"`
			Count int `json:"count"`
		} `json:"podSets"`
	} `json:"spec"`
	Status Status `json:"status"`
}

// Status is the part of a request's status that Skerry writes.
type Status struct {
	Conditions []metav1.Condition `json:"conditions"`
}

// Is reports whether a condition is true.
func (r *Request) Is(condition string) bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, condition)
}

// Open lists the requests that Skerry has yet to finish with. A tenant that does
// not serve the API has none.
func Open(ctx context.Context, api dynamic.Interface) ([]*Request, error) {
	var open []*Request
	errEnough := errors.New("enough")
	_, err := tenant.Each(ctx, api.Resource(Resource).List, "", func(object *unstructured.Unstructured) error {
		r := &Request{}
		// The tenant's CRD may admit anything. What is no request is passed over.
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, r) == nil && r.DeletionTimestamp == nil &&
			(r.Spec.Class == ClassScaleUp || r.Spec.Class == ClassCheck) && !r.Is(Failed) && !r.Is(BookingExpired) {
			r.ManagedFields, r.Annotations = nil, nil
			open = append(open, r)
		}
		if len(open) == maxOpen {
			return errEnough
		}
		return nil
	})
	if client.IgnoreNotFound(err) != nil && !errors.Is(err, errEnough) {
		return nil, fmt.Errorf("cannot read the tenant's ProvisioningRequests: %w", err)
	}
	return open, nil
}

// WriteStatus stores a request's conditions, unless it has changed since it was read.
func WriteStatus(ctx context.Context, api dynamic.Interface, r *Request) error {
	patch, err := json.Marshal(struct {
		metav1.ObjectMeta `json:"metadata"`

		Status Status `json:"status"`
	}{metav1.ObjectMeta{ResourceVersion: r.ResourceVersion}, r.Status})
	if err == nil {
		_, err = api.Resource(Resource).Namespace(r.Namespace).Patch(ctx, r.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return client.IgnoreNotFound(err)
}
