package render

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/scope"
)

// HostObjects returns what the provider makes of managed resources, with its
// own builders: each control plane's objects, then one VM for each of its
// pools. Secrets, which only a running cluster can fill, are left out.
func HostObjects(resources []*unstructured.Unstructured, host Host) ([]*unstructured.Unstructured, error) {
	site, siteErr := host.Site()
	controlPlanes, controlPlaneErr := decodeAll[infra.ControlPlane](resources, infra.ControlPlaneKind)
	pools, poolErr := decodeAll[infra.NodePool](resources, infra.NodePoolKind)
	addons, addonErr := decodeAll[infra.Addon](resources, infra.AddonKind)
	if err := errors.Join(siteErr, controlPlaneErr, poolErr, addonErr); err != nil {
		return nil, err
	}

	var objects []client.Object
	for _, cp := range controlPlanes {
		var own []scope.Addon
		for _, addon := range addons {
			if addon.Namespace == cp.Namespace && addon.Parameters().ControlPlane == cp.Name {
				own = append(own, addon)
			}
		}
		built, err := controlplane.HostObjects(cp, site, own...)
		if err != nil {
			return nil, fmt.Errorf("cannot build the host objects of %s: %w", cp.Name, err)
		}
		objects = append(objects, built...)
		for _, pool := range pools {
			if pool.Namespace == cp.Namespace && pool.Parameters().ControlPlane == cp.Name {
				objects = append(objects, workers.PoolOf(pool, names.OnHost(cp)).HostObjects(site)...)
			}
		}
	}
	return withoutStatus(objects)
}

// Site returns the choices in force under the Catalog.
func (h Host) Site() (*catalog.Catalog, error) {
	var stored catalogv1.Catalog
	if h.Catalog != nil {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(h.Catalog.Object, &stored); err != nil {
			return nil, fmt.Errorf("cannot read the Catalog: %w", err)
		}
	}
	return catalog.Overlay(stored.Spec)
}

func withoutStatus(objects []client.Object) ([]*unstructured.Unstructured, error) {
	all := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", object.GetName(), err)
		}
		delete(fields, "status")
		all[i] = &unstructured.Unstructured{Object: fields}
	}
	return all, nil
}
