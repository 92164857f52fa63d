package render

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// What stands for the inputs that only a host knows.
const secretPlaceholder = "from-a-secret"

var factPlaceholders = map[infra.AddonFact]any{infra.FactAPIHost: "192.0.2.1", infra.FactAPIPort: "6443", infra.FactVXLANPort: int64(catalog.VXLANPort)}

// A Release is the final values of one chart.
type Release struct {
	// File is <chart>.yaml, or <chart>.<Addon>.yaml for a chart's later releases.
	File   string
	Values values.Values
	// Placeholders says which values only a host can fill in.
	Placeholders []string
}

// Releases returns the values that the Addons among resources give their charts.
func Releases(resources []*unstructured.Unstructured) ([]Release, error) {
	addons, err := decodeAll[infra.Addon](resources, infra.AddonKind)
	if err != nil {
		return nil, err
	}
	var releases []Release
	taken := map[string]bool{}
	for _, addon := range addons {
		p := addon.Parameters()
		if p.Chart == nil {
			continue
		}
		release, err := releaseOf(p)
		if err != nil {
			return nil, fmt.Errorf("cannot merge the values of %s: %w", p.ReleaseName, err)
		}
		release.File = p.Chart.Name + ".yaml"
		if taken[p.Chart.Name] {
			release.File = p.Chart.Name + "." + addon.Name + ".yaml"
		}
		taken[p.Chart.Name] = true
		releases = append(releases, release)
	}
	return releases, nil
}

func releaseOf(p *infra.AddonParameters) (r Release, err error) {
	if r.Values, err = parseValues(p.Values); err != nil {
		return r, err
	}
	for _, from := range p.ValuesFrom {
		if from.Path == "" {
			r.Placeholders = append(r.Placeholders, "a Secret's values are left out")
			continue
		}
		placeholder, ok := factPlaceholders[from.Fact]
		if !ok {
			placeholder = secretPlaceholder
		}
		r.Values = values.Merge(r.Values, values.At(from.Path, placeholder))
		r.Placeholders = append(r.Placeholders, from.Path+" is a placeholder")
	}
	override, err := parseValues(p.ValuesOverride)
	if _, ownKey := r.Values[p.Chart.Name]; !ownKey {
		override = values.Unwrap(override, p.Chart.Name)
	}
	r.Values = values.Merge(r.Values, override)
	return r, err
}

func parseValues(raw *runtime.RawExtension) (values.Values, error) {
	if raw == nil {
		return values.Values{}, nil
	}
	return values.Parse(raw.Raw)
}

// decodeAll returns the resources of one kind, typed.
func decodeAll[T any](resources []*unstructured.Unstructured, kind string) ([]*T, error) {
	var all []*T
	for _, resource := range resources {
		if resource.GetKind() != kind {
			continue
		}
		typed := new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(resource.Object, typed); err != nil {
			return nil, fmt.Errorf("cannot read %s %s: %w", kind, resource.GetName(), err)
		}
		all = append(all, typed)
	}
	return all, nil
}

// maxNullsNamed keeps the warning readable.
const maxNullsNamed = 10

// nullWarnings names the nulls that a plain kubectl apply would strip. In an
// admitted object they are all in values, since a schema prunes the others.
func nullWarnings(object *unstructured.Unstructured) []string {
	paths := values.NullKeys("spec", object.Object["spec"], maxNullsNamed+1)
	if len(paths) == 0 {
		return nil
	}
	if len(paths) > maxNullsNamed {
		paths[maxNullsNamed] = "and more"
	}
	return []string{fmt.Sprintf("%s: kubectl apply strips a null unless it runs with --server-side, and the default then stays: write %s in its place",
		strings.Join(paths, ", "), values.Null)}
}
