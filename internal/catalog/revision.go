package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/version"
)

// Revision returns a snapshot of the choices that reach clusters in waves.
func (c *Catalog) Revision() *v1alpha1.CatalogRevision {
	r := &v1alpha1.CatalogRevision{Spec: v1alpha1.CatalogRevisionSpec{
		Release: version.Version, Versions: map[string]v1alpha1.Version{},
		Charts: c.Charts, Images: c.Images, Mirror: c.Mirror, Monitoring: c.Monitoring,
	}}
	for minor, v := range c.Versions {
		r.Spec.Versions[minor] = v1alpha1.Version{Patch: v.Patch, Image: v.Image, GPUDriver: v.GPUDriver}
	}
	encoded, _ := json.Marshal(r.Spec) // API types always encode.
	r.Name, r.Labels = fmt.Sprintf("catalog-%.5x", sha256.Sum256(encoded)), RevisionLabels()
	return r
}

// RevisionLabels are on every CatalogRevision, since a function can list only by label.
func RevisionLabels() map[string]string {
	return map[string]string{names.LabelManagedBy: names.ManagedBy}
}

// At returns the Catalog with a revision's choices in place of its own. An entry
// that the revision lacks stays as it is. So does everything, if the revision is nil.
func (c *Catalog) At(r *v1alpha1.CatalogRevision) *Catalog {
	if r == nil {
		return c
	}
	at := *c
	at.Images, at.Mirror, at.Monitoring = r.Spec.Images, r.Spec.Mirror, r.Spec.Monitoring
	at.Charts, at.Versions = maps.Clone(c.Charts), maps.Clone(c.Versions)
	maps.Copy(at.Charts, r.Spec.Charts)
	for minor, was := range r.Spec.Versions {
		if v, ok := at.Versions[minor]; ok && was.Patch != "" && was.Image != "" {
			v.Patch, v.Image, v.GPUDriver = was.Patch, was.Image, was.GPUDriver
			at.Versions[minor] = v
		}
	}
	return &at
}

// Revisions are those that a host holds.
type Revisions []v1alpha1.CatalogRevision

// LoadRevisions lists them. Callers share the result, so it is only read.
func LoadRevisions(ctx context.Context, reader client.Reader) (Revisions, error) {
	list := &v1alpha1.CatalogRevisionList{}
	if err := reader.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("cannot list the CatalogRevisions: %w", err)
	}
	return list.Items, nil
}

// Stable returns the revision that was promoted last, or nil.
func (all Revisions) Stable() (stable *v1alpha1.CatalogRevision) {
	var highest int64
	for i := range all {
		if r := &all[i]; r.Status.Promotion > highest {
			stable, highest = r, r.Status.Promotion
		}
	}
	return stable
}

// Named returns the revision of that name, or nil.
func (all Revisions) Named(name string) *v1alpha1.CatalogRevision {
	if i := slices.IndexFunc(all, func(r v1alpha1.CatalogRevision) bool { return r.Name == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// InForce returns the revision that a cluster follows: the one that it names if
// that exists, or else the stable one, or nil.
func (all Revisions) InForce(name string) *v1alpha1.CatalogRevision {
	return cmp.Or(all.Named(name), all.Stable())
}
