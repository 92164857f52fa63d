package charts

import (
	"cmp"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

const kubeSystem = "kube-system"

// Release adds a release that installs nothing yet, for the caller to fill in.
func (b *Builder) Release(namespace, name string, dependsOn ...string) *infra.AddonParameters {
	r := &infra.AddonParameters{Namespace: namespace, ReleaseName: name, DependsOn: dependsOn}
	b.releases = append(b.releases, r)
	return r
}

func (b *Builder) fromCatalog(namespace, name string, dependsOn ...string) *infra.AddonParameters {
	r := b.Release(namespace, name, dependsOn...)
	if b.charts == nil {
		b.charts = map[*infra.AddonParameters]string{}
	}
	b.charts[r] = name
	return r
}

// Chart adds a release of the Catalog's chart of the same name. The settings
// are a values struct, or nil.
func (b *Builder) Chart(namespace, name string, settings any, dependsOn ...string) *infra.AddonParameters {
	r := b.fromCatalog(namespace, name, dependsOn...)
	source, version := b.Catalog.Charts[name], b.version(name)
	if source.Repository == "" || version == "" {
		b.Refuse("the Catalog has no source for the chart %s: ask an admin to set charts.%[1]s.repository and version", name)
	}
	r.Chart = &infra.AddonChart{
		Repository:  cmp.Or(b.Catalog.Mirror.Charts, source.Repository),
		Name:        cmp.Or(source.Name, name),
		Version:     version,
		Placeholder: source.Placeholder,
	}
	if settings != nil {
		raw, err := json.Marshal(settings)
		if err != nil {
			b.Refuse("cannot encode the values of %s: %w", name, err)
		}
		r.Values = &runtime.RawExtension{Raw: raw}
	}
	return r
}

// Objects adds a release of plain objects. Each YAML document is written as
// JSON, which takes a twentieth of the time.
func (b *Builder) Objects(namespace, name string, objects ...any) *infra.AddonParameters {
	var documents strings.Builder
	for _, object := range objects {
		documents.WriteString("---\n")
		if err := json.NewEncoder(&documents).Encode(object); err != nil {
			b.Refuse("cannot encode the objects of %s: %w", name, err)
		}
	}
	r := b.Release(namespace, name)
	r.Manifests = &infra.AddonManifests{Inline: documents.String()}
	return r
}

// hasChart reports whether the Catalog names a chart for a release that
// upstream ships as plain manifests.
func (b *Builder) hasChart(name string) bool { return b.Catalog.Charts[name].Repository != "" }

func (b *Builder) version(name string) string {
	return catalog.ChartVersion(b.Catalog.Charts[name], b.Minor)
}

// override decodes an addon's valuesOverride, for the addons whose own values
// depend on it.
func (b *Builder) override(addon string, raw *runtime.RawExtension) values.Values {
	if raw == nil {
		return values.Values{}
	}
	parsed, err := values.Parse(raw.Raw)
	if err != nil {
		b.Refuse("addons.%s.valuesOverride: %w", addon, err)
	}
	return parsed
}

// privileged lets pods that reach into their node past pod security admission.
func privileged() map[string]string {
	return map[string]string{"pod-security.kubernetes.io/enforce": "privileged"}
}

// A Toggle is the usual way for a chart to switch a part on or off.
type Toggle struct {
	Enabled bool `json:"enabled"`
}
