// Package admission validates and defaults objects offline. It runs the API
// server's own code over the definitions that the packages ship, in the same
// order, so that it accepts the same objects and refuses in the same words.
package admission

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/schema"
	packages "github.com/skerry-dev/skerry/package"
)

// ErrOtherKind is the error for a kind that Skerry does not define.
var ErrOtherKind = errors.New("not one of Skerry's kinds")

// Definitions returns the CRD of every kind that the packages bring to a host.
func Definitions() ([]*extv1.CustomResourceDefinition, error) {
	var crds []*extv1.CustomResourceDefinition
	for _, v := range schema.Variants {
		derived, err := variantDefinitions(v)
		if err != nil {
			return nil, err
		}
		crds = append(crds, derived...)
	}
	provided, err := providedDefinitions("*")
	return append(crds, provided...), err
}

func variantDefinitions(v schema.Variant) ([]*extv1.CustomResourceDefinition, error) {
	xrd := &xpextv1.CompositeResourceDefinition{}
	if err := read(path.Join(v.Package, "apis", v.Plural, "definition.yaml"), xrd); err != nil {
		return nil, err
	}
	return schema.CRDs(xrd)
}

func providedDefinitions(group string) ([]*extv1.CustomResourceDefinition, error) {
	files, err := fs.Glob(packages.Definitions, "provider/crds/"+group+"_*.yaml")
	if err != nil {
		return nil, nil //nolint:nilerr // A group that is no valid pattern is not ours.
	}
	crds := make([]*extv1.CustomResourceDefinition, len(files))
	for i, file := range files {
		if err := read(file, &crds[i]); err != nil {
			return nil, err
		}
	}
	return crds, nil
}

func read(file string, into any) error {
	data, err := packages.Definitions.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read the built-in %s: %w", file, err)
	}
	return nil
}

// compiled keeps each *Kind, since compiling its rules is most of the work.
var compiled sync.Map

// For returns the rules of a kind, or ErrOtherKind.
func For(gvk kschema.GroupVersionKind) (*Kind, error) {
	if kind, ok := compiled.Load(gvk); ok {
		return kind.(*Kind), nil
	}
	var crds []*extv1.CustomResourceDefinition
	var err error
	if v, ok := schema.Find(gvk.GroupKind()); ok {
		crds, err = variantDefinitions(v)
	} else {
		crds, err = providedDefinitions(gvk.Group)
	}
	if err != nil {
		return nil, err
	}
	for _, crd := range crds {
		if crd.Spec.Group != gvk.Group || crd.Spec.Names.Kind != gvk.Kind {
			continue
		}
		if gvk.Version != schema.Version {
			return nil, fmt.Errorf("no matches for kind %q in version %q: set apiVersion to %s/%s", gvk.Kind, gvk.GroupVersion(), gvk.Group, schema.Version)
		}
		kind, err := compile(crd)
		if err != nil {
			return nil, fmt.Errorf("cannot compile the schema of %s: %w", crd.Name, err)
		}
		compiled.Store(gvk, kind)
		return kind, nil
	}
	return nil, ErrOtherKind
}
