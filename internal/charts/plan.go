// Package charts decides which Helm releases a cluster gets, with what values
// and in what order. It is pure: a spec and the Catalog in, Addon parameters out.
package charts

import (
	"fmt"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// A Cluster is what its releases depend on.
type Cluster struct {
	// Namespace and Name mark the cluster's metrics, logs and backups.
	Namespace, Name string

	Spec *v1alpha1.KubernetesClusterSpec

	// Minor, such as v1.34, chooses the charts' versions. It is the minor that
	// the control plane runs, so that charts follow an upgrade step by step.
	Minor string

	Network infra.Network

	// Hosted is true where a cloud runs the cluster's network, DNS, volumes and
	// metrics server.
	Hosted bool
	// IngressPools are a hosted cluster's pools in the ingress role.
	IngressPools []string

	// DisableNVLink has the GPU Operator load the driver with NVLink off.
	DisableNVLink bool
}

// A Release is one Addon, less its target.
type Release struct {
	// Name is unique in its Plan. It is the release's name, and for an application
	// outside the namespace of its own name, <name>.<namespace>: an Addon cannot
	// move, so a move needs another.
	Name   string
	Params infra.AddonParameters
	// Chart is its key in the Catalog, if it comes from there.
	Chart string
}

// A Plan lists Skerry's releases, each after those that it depends on, and then
// the team's applications.
type Plan struct {
	Releases []Release
	// Warnings say what is not being done.
	Warnings []infra.Warning
}

// For plans a cluster's addons and applications. An error is a refusal of the
// spec or of the Catalog, in words for the user.
func For(c Cluster, cat *catalogv1.CatalogSpec) (Plan, error) {
	b := &Builder{Catalog: cat, Minor: c.Minor, Hosted: c.Hosted, DisableNVLink: c.DisableNVLink}
	want := c.Spec.Addons

	if !c.Hosted {
		b.network(c)
		b.storage(c.Spec.StorageClass)
	} else if want.GatewayAPI.Enabled {
		b.gatewayAPI()
		b.Warn("NoGatewayController", "gatewayAPI installs only its CRDs here: add a Gateway controller under applications")
	}
	b.verticalPodAutoscaler(want.VerticalPodAutoscaler)
	if want.CertManager.Enabled {
		b.CertManager().ValuesOverride = want.CertManager.ValuesOverride
	}
	if want.IngressNginx.Enabled {
		b.clusterIngress(c.Spec, c.IngressPools...)
	}
	if want.FluxCD.Enabled {
		b.flux(want.FluxCD.Overrides)
	}
	b.clusterGPUs(c.Spec)
	if want.Kueue.Enabled {
		b.kueue(c.Spec)
	}
	if want.MonitoringAgents.Enabled {
		b.monitoring(c)
	}
	if want.SharedStorage.Enabled {
		b.sharedStorage(c.Spec)
	}
	if want.Velero.Enabled {
		b.velero(c)
	}
	own := b.Len()
	b.applications(c.Spec.Applications)

	plan, err := b.Plan()
	for i := own; i < len(plan.Releases); i++ {
		if app := &plan.Releases[i]; app.Params.Namespace != app.Name {
			app.Name += "." + app.Params.Namespace
		}
	}
	return plan, err
}

// A Builder collects releases and warnings. It keeps the first error for Plan,
// so that each release reads as a plain list of settings.
type Builder struct {
	Catalog *catalogv1.CatalogSpec
	// Minor is the target's, or empty where it is not known.
	Minor string
	// Hosted and DisableNVLink are as in Cluster.
	Hosted, DisableNVLink bool

	releases []*infra.AddonParameters
	// charts has the key in the Catalog of each release that comes from there.
	charts   map[*infra.AddonParameters]string
	warnings []infra.Warning
	err      error
}

// Warn notes something that is not being done.
func (b *Builder) Warn(reason, format string, args ...any) {
	b.warnings = append(b.warnings, infra.Warnf(reason, format, args...))
}

// Refuse makes Plan fail.
func (b *Builder) Refuse(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

// Find returns the release of this name, or nil.
func (b *Builder) Find(name string) *infra.AddonParameters {
	for _, r := range b.releases {
		if r.ReleaseName == name {
			return r
		}
	}
	return nil
}

// Len is the number of releases so far.
func (b *Builder) Len() int { return len(b.releases) }

// Plan returns what was collected.
func (b *Builder) Plan() (Plan, error) {
	if b.err != nil {
		return Plan{}, b.err
	}
	plan := Plan{Warnings: b.warnings}
	for _, r := range b.releases {
		if r.ValuesOverride != nil {
			if _, err := values.Parse(r.ValuesOverride.Raw); err != nil {
				return Plan{}, fmt.Errorf("the values given for %s: %w", r.ReleaseName, err)
			}
		}
		plan.Releases = append(plan.Releases, Release{Name: r.ReleaseName, Params: *r, Chart: b.charts[r]})
	}
	return plan, nil
}
