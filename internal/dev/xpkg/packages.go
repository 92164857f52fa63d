// Package xpkg builds the folders under package/ into Crossplane packages,
// without Docker. Crossplane's own builder would link cosign and every cloud's
// keychain into this module, for a format that is two annotated layers.
package xpkg

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	pkgmetav1 "github.com/crossplane/crossplane/apis/v2/pkg/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	packagesFolder = "package"
	metadataFile   = "crossplane.yaml"
)

// The kinds of package.
const (
	KindProvider      = "Provider"
	KindFunction      = "Function"
	KindConfiguration = "Configuration"
)

// metadata is a crossplane.yaml of any kind.
type metadata struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec pkgmetav1.MetaSpec `json:"spec"`
}

// A Package is one folder under package/.
type Package struct {
	// Folder is also the name of its program under cmd/, if it has one.
	Folder string
	// Name is its repository in a registry, such as provider-skerry.
	Name string
	Kind string

	metadata metadata
}

// HasProgram reports whether the package runs as a pod.
func (p Package) HasProgram() bool { return p.Kind != KindConfiguration }

// List returns the packages of a source tree, each after its dependencies.
func List(source fs.FS) ([]Package, error) {
	files, err := fs.Glob(source, path.Join(packagesFolder, "*", metadataFile))
	if err != nil || len(files) == 0 {
		return nil, fmt.Errorf("cannot find %s/*/%s: %w", packagesFolder, metadataFile, cmp.Or(err, fs.ErrNotExist))
	}
	var programs, configurations []Package
	for _, file := range files {
		data, err := fs.ReadFile(source, file)
		if err != nil {
			return nil, fmt.Errorf("cannot read a package: %w", err)
		}
		p := Package{Folder: path.Base(path.Dir(file))}
		if err := yaml.UnmarshalStrict(data, &p.metadata); err != nil {
			return nil, fmt.Errorf("cannot parse %s: %w", file, err)
		}
		p.Name, p.Kind = p.metadata.Name, p.metadata.Kind
		if p.HasProgram() {
			programs = append(programs, p)
		} else {
			configurations = append(configurations, p)
		}
	}
	// A Configuration extends only those whose names it extends.
	slices.SortFunc(configurations, func(a, b Package) int { return strings.Compare(a.Name, b.Name) })
	return append(programs, configurations...), nil
}

func find(packages []Package, match func(Package) bool) (Package, bool) {
	i := slices.IndexFunc(packages, match)
	if i < 0 {
		return Package{}, false
	}
	return packages[i], true
}
