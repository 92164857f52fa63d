package compose

import (
	"cmp"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
)

// An Input is all that a function knows.
type Input struct {
	// Composite is the resource to compose.
	Composite Object
	// Kind is the kind that the team wrote: the claim's, if there is one.
	Kind schema.GroupKind
	// Owner is the object that the team wrote. Its namespace is the claim's,
	// the composite's own or its spec.targetNamespace, in that order.
	Owner names.Owner
	// Catalog holds the site's choices, at the revision in force. Calls share it, so it is only read.
	Catalog *catalog.Catalog
	staging

	request      *fnv1.RunFunctionRequest
	requirements map[string]*fnv1.ResourceSelector
}

func newInput(req *fnv1.RunFunctionRequest, catalogs *catalogCache) (*Input, error) {
	xr := Object{req.GetObserved().GetComposite().GetResource()}
	in := &Input{Composite: xr, request: req, requirements: map[string]*fnv1.ResourceSelector{}}

	// A claim's composite has a random name, which a restore would not keep.
	written := xr
	name := xr.Text("metadata", "name")
	namespace := cmp.Or(xr.Text("metadata", "namespace"), xr.Text("spec", "targetNamespace"))
	if claim := (Object{xr.at("spec", "claimRef").GetStructValue()}); claim.Exists() {
		written, name, namespace = claim, claim.Text("name"), claim.Text("namespace")
	}
	in.Kind = schema.FromAPIVersionAndKind(written.Text("apiVersion"), written.Text("kind")).GroupKind()
	in.Owner = names.Owner{Kind: in.Kind.String(), Namespace: namespace, Name: name}

	var err error
	in.cache = catalogs
	if in.latest, err = catalogs.of(in); err != nil {
		return nil, err
	}
	return in, in.Follow(Object{})
}

// Require returns the resources that a selector matches. Where Crossplane has
// yet to fetch them it returns none, and Crossplane discards the response and
// calls again.
func (in *Input) Require(name string, selector *fnv1.ResourceSelector) []Object {
	in.requirements[name] = selector
	var found []Object
	for _, item := range in.request.GetRequiredResources()[name].GetItems() {
		found = append(found, Object{item.GetResource()})
	}
	return found
}

// Fetched reports whether Crossplane has answered a requirement, if only with nothing.
func (in *Input) Fetched(name string) bool {
	_, answered := in.request.GetRequiredResources()[name]
	return answered
}

// Observed returns the composed resource of a Child's key.
func (in *Input) Observed(key string) Object {
	return Object{in.request.GetObserved().GetResources()[key].GetResource()}
}

// ConnectionDetail returns one value of a child's connection Secret, or nil.
func (in *Input) ConnectionDetail(key, detail string) []byte {
	return in.request.GetObserved().GetResources()[key].GetConnectionDetails()[detail]
}
