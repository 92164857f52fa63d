package compose

import (
	"sync/atomic"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

// RequiredCatalog is the name under which functions require the Catalog.
const RequiredCatalog = "catalog"

// A catalogCache keeps the last overlay, since every call brings the same Catalog.
type catalogCache struct {
	last   atomic.Pointer[overlay]
	staged atomic.Pointer[stagedOverlay]
}

// A stagedOverlay is a Catalog at a revision, whose name is a hash of its spec.
type stagedOverlay struct {
	latest, catalog *catalog.Catalog
	revision        string
}

type overlay struct {
	spec    *structpb.Value
	catalog *catalog.Catalog
}

func (c *catalogCache) of(in *Input) (*catalog.Catalog, error) {
	var stored Object
	if found := in.Require(RequiredCatalog, &fnv1.ResourceSelector{
		ApiVersion: catalogv1.GroupVersion.String(),
		Kind:       catalogv1.Kind,
		Match:      &fnv1.ResourceSelector_MatchName{MatchName: catalogv1.Name},
	}); len(found) > 0 {
		stored = found[0]
	}
	spec := stored.at("spec")
	if last := c.last.Load(); last != nil && proto.Equal(last.spec, spec) {
		return last.catalog, nil
	}

	var admin catalogv1.CatalogSpec
	if err := stored.Decode(&admin, "spec"); err != nil {
		return nil, err
	}
	merged, err := catalog.Overlay(admin)
	if err == nil {
		c.last.Store(&overlay{spec, merged})
	}
	return merged, err
}

func (c *catalogCache) at(latest *catalog.Catalog, stored Object) (*catalog.Catalog, error) {
	name := stored.Text("metadata", "name")
	if last := c.staged.Load(); last != nil && last.latest == latest && last.revision == name {
		return last.catalog, nil
	}
	revision := &catalogv1.CatalogRevision{}
	if err := stored.Decode(&revision.Spec, "spec"); err != nil {
		return nil, err
	}
	at := latest.At(revision)
	c.staged.Store(&stagedOverlay{latest, at, name})
	return at, nil
}
