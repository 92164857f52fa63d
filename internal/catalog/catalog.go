// Package catalog holds a site's choices: the built-in defaults, overlaid by
// the admin's Catalog.
package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"sync/atomic"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// A Catalog is the choices in force.
type Catalog struct {
	v1alpha1.CatalogSpec

	withWithdrawn bool
}

// Overlay lays an admin's choices over the defaults.
func Overlay(admin v1alpha1.CatalogSpec) (*Catalog, error) {
	base := Defaults()
	for name, chart := range admin.Charts {
		if builtIn, ok := base.Charts[name]; ok && chart.Version != "" {
			builtIn.VersionByMinor = nil
			base.Charts[name] = builtIn
		}
	}
	for name, model := range admin.GPUs {
		if model.MDevNameSelector != "" {
			delete(base.GPUs, name) // A model has one selector.
		}
	}

	merged := &Catalog{}
	if err := mergeJSON(base, admin, merged); err != nil {
		return nil, fmt.Errorf("cannot overlay the Catalog: %w", err)
	}
	return merged, nil
}

func mergeJSON(base, patch, into any) error {
	baseJSON, err := json.Marshal(base)
	if err != nil {
		return err
	}
	patchJSON, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	merged, err := jsonpatch.MergePatch(baseJSON, patchJSON)
	if err != nil {
		return err
	}
	return json.Unmarshal(merged, into)
}

// Load reads the Catalog of the cluster that Crossplane runs in. With none,
// the defaults hold. Callers share the result, so it is only read.
func Load(ctx context.Context, reader client.Reader) (*Catalog, error) {
	stored := &v1alpha1.Catalog{}
	if err := reader.Get(ctx, client.ObjectKey{Name: v1alpha1.Name}, stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("cannot read the Catalog: %w", err)
	}
	if last := lastLoaded.Load(); last != nil && reflect.DeepEqual(last.admin, stored.Spec) {
		return last.merged, nil
	}
	merged, err := Overlay(stored.Spec)
	if err == nil {
		lastLoaded.Store(&overlaid{stored.Spec, merged})
	}
	return merged, err
}

// lastLoaded spares each reconcile an overlay, which costs more than most of them.
var lastLoaded atomic.Pointer[overlaid]

type overlaid struct {
	admin  v1alpha1.CatalogSpec
	merged *Catalog
}
