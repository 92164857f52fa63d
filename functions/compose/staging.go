package compose

import (
	"cmp"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/waves"
	"github.com/skerry-dev/skerry/internal/version"
)

// RequiredRevisions is the name under which functions require the CatalogRevisions.
const RequiredRevisions = "catalog-revisions"

// staging is where a composite stands in the rollouts of the Catalog and of Skerry.
type staging struct {
	// latest is the Catalog as the admin wrote it.
	latest *catalog.Catalog
	cache  *catalogCache
	// Revision names the CatalogRevision in force, if there is one yet.
	Revision string
	// Rollout is what the provider has decided for the cluster.
	Rollout waves.Record
	// released is true if Addons may take this release's settings.
	released bool
}

// Follow puts the revision of a ControlPlane's cluster in force. What has no
// ControlPlane, or none yet, follows the stable revision.
func (in *Input) Follow(controlPlane Object) error {
	annotations := pick(controlPlane, "annotations", func(string) bool { return true })
	_, in.Rollout = waves.Read(annotations)

	found := in.Require(RequiredRevisions, &fnv1.ResourceSelector{
		ApiVersion: catalogv1.GroupVersion.String(), Kind: catalogv1.RevisionKind,
		Match: &fnv1.ResourceSelector_MatchLabels{MatchLabels: &fnv1.MatchLabels{Labels: catalog.RevisionLabels()}},
	})
	revisions := make(catalog.Revisions, len(found))
	for i, o := range found {
		revisions[i].Name, revisions[i].Status.Promotion = o.Text("metadata", "name"), int64(o.at("status", "promotion").GetNumberValue())
	}
	revision := revisions.InForce(waves.RevisionOf(annotations))
	in.Catalog, in.Revision, in.released = in.latest, "", in.Rollout.Release == version.Version
	if revision == nil {
		return nil
	}
	stored := found[slices.IndexFunc(found, func(o Object) bool { return o.Text("metadata", "name") == revision.Name })]
	if !controlPlane.Exists() {
		in.released = stored.Text("spec", "release") == version.Version
	}
	var err error
	in.Revision = revision.Name
	in.Catalog, err = in.cache.at(in.latest, stored)
	return err
}

// Waiting lists what the latest Catalog, and this release, have yet to change among the children.
func (in *Input) Waiting(minor string, hasWindows bool, children []Child) []string {
	use := catalog.Usage{Minor: minor, TakesPatches: hasWindows}
	var held []string
	for _, child := range children {
		if key := child.Labels[names.LabelChart]; key != "" {
			use.Charts = append(use.Charts, key)
		}
		if child.Annotations[names.AnnotationHeld] != "" {
			held = append(held, "Skerry's settings of "+in.Observed(child.Key).Text("spec", "forProvider", "releaseName"))
		}
	}
	return append(catalog.Changes(in.Catalog, in.latest, use), held...)
}

// Stage returns a child as it is to be applied. An Addon keeps the spec that an
// earlier release of Skerry composed until its cluster's wave has come. The hash
// of the spec that waits tells whether the team has changed that Addon since, in
// which case it waits no longer.
func (in *Input) Stage(child Child, chart string) Child {
	if chart != "" {
		child.Labels[names.LabelChart] = chart
	}
	o, desired := in.Observed(child.Key), child.Annotations[annotationSpecHash]
	was := pick(o, "annotations", isOurAnnotation)
	if in.released || !o.Exists() || was[names.AnnotationRelease] == version.Version ||
		was[annotationSpecHash] == desired || cmp.Or(was[names.AnnotationHeld], desired) != desired {
		child.Annotations[names.AnnotationRelease] = version.Version
		return child
	}
	child.body, child.err = composedSpec(o)
	child.Annotations[annotationSpecHash], child.Annotations[names.AnnotationHeld] = was[annotationSpecHash], desired
	return child
}
