package xpkg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/schema"
)

var marketplace = map[string]string{
	"meta.crossplane.io/maintainer": "The Skerry authors",
	"meta.crossplane.io/source":     "github.com/skerry-dev/skerry",
	"meta.crossplane.io/license":    "Apache-2.0",
}

// Contents returns a package's package.yaml: its metadata, then its objects,
// with every reference to another package pointing at the release.
func Contents(source fs.FS, p Package, r Release) ([]byte, error) {
	packages, err := List(source)
	if err != nil {
		return nil, err
	}
	meta, err := releasedMetadata(source, p, packages, r)
	if err != nil {
		return nil, err
	}
	objects, err := readObjects(source, path.Join(packagesFolder, p.Folder))
	if err != nil {
		return nil, err
	}
	documents := []any{meta}
	for _, object := range objects {
		if object.GetKind() == xpextv1.CompositionKind {
			if err := nameFunctions(object, packages, r); err != nil {
				return nil, fmt.Errorf("cannot package Composition %s: %w", object.GetName(), err)
			}
		}
		documents = append(documents, object)
	}
	return stream(documents)
}

func releasedMetadata(source fs.FS, p Package, packages []Package, r Release) (metadata, error) {
	readme, err := fs.ReadFile(source, path.Join(packagesFolder, p.Folder, "README.md"))
	if err != nil {
		return metadata{}, fmt.Errorf("cannot read the readme: %w", err)
	}
	meta := p.metadata
	meta.Spec = *p.metadata.Spec.DeepCopy()
	meta.Annotations = maps.Clone(marketplace)
	maps.Copy(meta.Annotations, p.metadata.Annotations)
	meta.Annotations["meta.crossplane.io/readme"] = string(readme)

	for i := range meta.Spec.DependsOn {
		dependency := &meta.Spec.DependsOn[i]
		if dependency.Version != "" {
			continue // Somebody else's package, given in full.
		}
		ours, ok := find(packages, func(q Package) bool { return dependency.Package != nil && q.Name == *dependency.Package })
		if !ok {
			return metadata{}, fmt.Errorf("dependency %d has no version, and names no package under %s/", i+1, packagesFolder)
		}
		dependency.APIVersion = new("pkg.crossplane.io/v1")
		dependency.Kind = &ours.Kind
		dependency.Package = new(r.Repository(ours))
		// A floor, so that a host can upgrade its packages one at a time.
		dependency.Version = ">=" + r.Version
	}
	return meta, nil
}

// nameFunctions replaces each function's folder by its name on a host.
func nameFunctions(composition *unstructured.Unstructured, packages []Package, r Release) error {
	steps, _, err := unstructured.NestedSlice(composition.Object, "spec", "pipeline")
	if err != nil {
		return err
	}
	for _, item := range steps {
		step, _ := item.(map[string]any)
		folder, _, _ := unstructured.NestedString(step, "functionRef", "name")
		function, ok := find(packages, func(p Package) bool { return p.Folder == folder })
		if !ok {
			return fmt.Errorf("function %q is not a folder under %s/", folder, packagesFolder)
		}
		step["functionRef"] = map[string]any{"name": r.ObjectName(function)}
	}
	return unstructured.SetNestedSlice(composition.Object, steps, "spec", "pipeline")
}

// examples returns the objects under examples/ that the package serves.
func examples(source fs.FS, p Package) ([]byte, error) {
	objects, err := readObjects(source, "examples")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var documents []any
	for _, object := range objects {
		kind := object.GroupVersionKind().GroupKind()
		variant, _ := schema.Find(kind)
		provided := p.Kind == KindProvider && strings.HasSuffix(kind.Group, schema.Group) && variant.Package == ""
		if provided || variant.Package == p.Folder || variant.Function == p.Folder {
			documents = append(documents, object)
		}
	}
	return stream(documents)
}

func readObjects(source fs.FS, folder string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	err := fs.WalkDir(source, folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".yaml" || entry.Name() == metadataFile {
			return err
		}
		data, err := fs.ReadFile(source, file)
		if err != nil {
			return err
		}
		for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
			object := &unstructured.Unstructured{}
			if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("cannot parse %s: %w", file, err)
			}
			if object.Object != nil {
				objects = append(objects, object)
			}
		}
	})
	return objects, err
}

func stream(documents []any) ([]byte, error) {
	var all []byte
	for _, document := range documents {
		data, err := yaml.Marshal(document)
		if err != nil {
			return nil, fmt.Errorf("cannot encode an object: %w", err)
		}
		all = append(append(all, "---\n"...), data...)
	}
	return all, nil
}
