package charts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// addonReleases gives the release behind each addon whose field has another name.
var addonReleases = map[string]string{
	"verticalPodAutoscaler": verticalPodAutoscaler,
	"certManager":           CertManager,
	"fluxcd":                flux,
	"gpuOperator":           GPUOperator,
	"monitoringAgents":      stateMetrics,
	"gatewayAPI":            gatewayAPI,
	"ingressNginx":          IngressNginx,
}

// applications adds a team's own releases. Skerry's must have been added.
func (b *Builder) applications(apps map[string]v1alpha1.Application) {
	names := slices.Sorted(maps.Keys(apps))
	for _, name := range names {
		if b.Find(name) != nil {
			b.Refuse("applications.%s: an addon's release has this name: choose another", name)
		}
	}
	if loop := findLoop(names, apps); loop != nil {
		b.Refuse("applications.%s.dependsOn: %s is a loop: remove one link", loop[0], strings.Join(loop, " -> "))
	}

	for _, name := range names {
		app := apps[name]
		r := b.Release(cmp.Or(app.Namespace, name), name, b.dependencies(name, apps)...)
		if app.Chart == nil {
			r.Manifests = &infra.AddonManifests{Inline: app.Manifests}
			continue
		}
		r.Chart = app.Chart
		// As overrides, the keys that the chart does not know are named in status.
		r.ValuesOverride = app.Values
	}
}

// dependencies resolves an application's dependsOn to release names.
func (b *Builder) dependencies(name string, apps map[string]v1alpha1.Application) []string {
	releases := b.AfterNetwork()
	for _, wanted := range apps[name].DependsOn {
		release := cmp.Or(addonReleases[wanted], wanted)
		if _, isApp := apps[wanted]; !isApp && b.Find(release) == nil {
			b.Refuse("applications.%s.dependsOn: %q is neither an application nor an enabled addon: correct the name, or enable it", name, wanted)
		}
		if !slices.Contains(releases, release) {
			releases = append(releases, release)
		}
	}
	return releases
}

// findLoop returns a chain of applications that ends where it starts, or nil.
func findLoop(names []string, apps map[string]v1alpha1.Application) []string {
	cleared := map[string]bool{}
	var visit func(path, next []string) []string
	visit = func(path, next []string) []string {
		for _, name := range next {
			if start := slices.Index(path, name); start >= 0 {
				return append(path[start:], name)
			}
			if cleared[name] {
				continue
			}
			if loop := visit(append(path, name), apps[name].DependsOn); loop != nil {
				return loop
			}
			cleared[name] = true
		}
		return nil
	}
	return visit(nil, names)
}
