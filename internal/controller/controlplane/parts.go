package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/cloudprovider"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
)

// annotationApplied is a hash of what was last applied. It reveals a field that
// is no longer wanted, which a comparison cannot tell from a default.
const annotationApplied = "skerry.dev/applied-hash"

type partKind struct {
	object client.Object
	list   client.ObjectList
	global bool
}

var (
	ingressKind = partKind{object: &networkingv1.Ingress{}, list: &networkingv1.IngressList{}}
	secretKind  = partKind{object: &corev1.Secret{}, list: &corev1.SecretList{}}
	// partKinds are those that go with a TenantControlPlane on the host.
	partKinds = []partKind{
		ingressKind,
		{object: &corev1.Service{}, list: &corev1.ServiceList{}},
		{object: &discoveryv1.EndpointSlice{}, list: &discoveryv1.EndpointSliceList{}},
		{object: &networkingv1.NetworkPolicy{}, list: &networkingv1.NetworkPolicyList{}},
		{object: &appsv1.Deployment{}, list: &appsv1.DeploymentList{}},
		{object: &corev1.ConfigMap{}, list: &corev1.ConfigMapList{}},
		{object: &corev1.ServiceAccount{}, list: &corev1.ServiceAccountList{}},
		{object: &rbacv1.Role{}, list: &rbacv1.RoleList{}},
		{object: &rbacv1.RoleBinding{}, list: &rbacv1.RoleBindingList{}},
		{object: &rbacv1.ClusterRole{}, list: &rbacv1.ClusterRoleList{}, global: true},
		{object: &rbacv1.ClusterRoleBinding{}, list: &rbacv1.ClusterRoleBindingList{}, global: true},
	}
)

// listParts finds the objects that this controller has written for one control plane.
func listParts(ctx context.Context, reader client.Reader, p place, kinds ...partKind) ([]client.Object, error) {
	var parts []client.Object
	for _, kind := range kinds {
		list, labels, namespace := kind.list.DeepCopyObject().(client.ObjectList), names.ControlPlaneLabels(p.name), p.namespace
		if kind.global {
			labels[cloudprovider.LabelNamespace], namespace = p.namespace, ""
		}
		if err := reader.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels(labels)); err != nil {
			return nil, fmt.Errorf("cannot list the control plane's %ss: %w", kindOf(kind.object), err)
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(client.Object); object.GetLabels()[labelPart] != "" {
				parts = append(parts, object)
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

// writes bring a set of objects in line with what is wanted.
type writes struct {
	apply  []*unstructured.Unstructured
	remove []client.Object
	// outdated is false if the writes only undo others' edits.
	outdated bool
}

func (w writes) none() bool { return len(w.apply)+len(w.remove) == 0 }

func compare(wanted, existing []client.Object) (writes, error) {
	w := writes{remove: slices.Clone(existing)}
	for _, object := range wanted {
		want, err := manifest(object)
		if err != nil {
			return writes{}, err
		}
		i := slices.IndexFunc(w.remove, sameAs(object))
		if i < 0 {
			w.apply, w.outdated = append(w.apply, want), true
			continue
		}
		current := w.remove[i]
		w.remove = slices.Delete(w.remove, i, i+1)
		have, err := runtime.DefaultUnstructuredConverter.ToUnstructured(current)
		if err != nil {
			return writes{}, fmt.Errorf("cannot read %s %s: %w", kindOf(current), current.GetName(), err)
		}
		have["apiVersion"], have["kind"] = want.GetAPIVersion(), want.GetKind()
		if holds(have, want.Object) {
			continue
		}
		if _, isRecord := current.(*kamaji.TenantControlPlane); isRecord {
			// A decision made from a stale record must not be written.
			want.SetResourceVersion(current.GetResourceVersion())
		}
		w.apply = append(w.apply, want)
		w.outdated = w.outdated || current.GetAnnotations()[annotationApplied] != want.GetAnnotations()[annotationApplied]
	}
	w.remove = slices.DeleteFunc(w.remove, func(o client.Object) bool { return o.GetDeletionTimestamp() != nil })
	w.outdated = w.outdated || len(w.remove) > 0
	return w, nil
}

func manifest(object client.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, fmt.Errorf("cannot encode %s %s: %w", kindOf(object), object.GetName(), err)
	}
	delete(fields, "status")
	err = unstructured.SetNestedField(fields, hashOf(fields), "metadata", "annotations", annotationApplied)
	return &unstructured.Unstructured{Object: fields}, err
}

// holds reports whether have says all that want does. It may say more, since
// the API server and webhooks add defaults.
func holds(have, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := have.(map[string]any)
		for name, value := range want {
			if !holds(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := have.([]any)
		return slices.EqualFunc(items, want, holds)
	default:
		return have == want
	}
}

// execute goes on after a failure, so that one refused object holds back no other.
func (w writes) execute(ctx context.Context, c client.Client) error {
	failures := []error{remove(ctx, c, w.remove...)}
	for _, object := range w.apply {
		data, err := json.Marshal(object)
		if err == nil {
			err = c.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, data), client.ForceOwnership)
		}
		// A conflict means that a newer version is on its way to the cache, which will wake us.
		if err != nil && !apierrors.IsConflict(err) {
			failures = append(failures, fmt.Errorf("the host refuses %s %s: %w", object.GetKind(), object.GetName(), err))
		}
	}
	return errors.Join(failures...)
}

func remove(ctx context.Context, c client.Client, objects ...client.Object) error {
	var failures []error
	for _, object := range objects {
		if object.GetDeletionTimestamp() != nil {
			continue
		}
		if err := c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("cannot delete %s %s: %w", kindOf(object), object.GetName(), err))
		}
	}
	return errors.Join(failures...)
}
