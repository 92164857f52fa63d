// Package ml decides which Helm releases an MLCluster or an MLInfrastructure
// gets, and how they are wired together. Like package addons, it is pure.
package ml

import (
	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

// Namespace holds the components in the target, and their Secrets.
const Namespace = "ml-stack"

// A Target is the cluster to install into.
type Target struct {
	// Minor is a tenant's Kubernetes minor. It is empty for the host.
	Minor string
	// Hosted is true of a cluster that a cloud runs.
	Hosted bool
	// DisableNVLink has the GPU Operator load the driver with NVLink off.
	DisableNVLink bool
	// DiskClass is a tenant's own storage class, whose volumes are VM disks.
	DiskClass string
	// SharedStorage is true of a cluster that has the addon of that name.
	SharedStorage bool
	// Ingress describes a tenant's nodes, where they are known.
	Ingress *charts.IngressNodes
	// Team is the namespace of a namespaced kind. It confines Vault paths.
	Team string
}

func (t Target) isHost() bool { return t.Minor == "" }

// A Component is one row of status, and the releases behind it.
type Component struct {
	Name     string
	Releases []infra.AddonParameters
	// Missing names the backend that it lacks, and the fix. It then has no releases.
	Missing string
	// Unserved says why nothing answers at its address, and the fix.
	Unserved string
	// Note says how it is set up, where the spec does not tell.
	Note string
	// Host is the name, or wildcard, that must be routed to it.
	Host             string
	URL, LoginSecret string
}

// A Plan lists the enabled components and their prerequisites.
type Plan struct {
	Components []Component
	// Warnings say what is not being done.
	Warnings []infra.Warning
	// Charts has the key in the Catalog of each release that comes from there, by release name.
	Charts map[string]string
}

// GPUOperatorComponent is the only component of an MLInfrastructure.
const GPUOperatorComponent = "nvidiaGpuOperator"

// Infrastructure plans an MLInfrastructure. An error is a refusal, in words for
// the user.
func Infrastructure(spec *v1alpha1.MLInfrastructureSpec, target Target, cat *catalogv1.CatalogSpec) (Plan, error) {
	s := newStack(target, cat)
	s.DisableNVLink = target.DisableNVLink
	s.component(GPUOperatorComponent, func(*Component) {
		// The cluster's own gpuOperator addon may want the same release.
		s.GPUOperator(&spec.NvidiaGPUOperator).Priority = 1
	})
	return s.plan()
}

// Cluster plans an MLCluster. An error is a refusal, in words for the user.
func Cluster(spec *v1alpha1.MLClusterSpec, target Target, cat *catalogv1.CatalogSpec) (Plan, error) {
	s := newStack(target, cat)
	s.spec = spec
	// Those that need something come before those that provide it.
	for _, c := range []struct {
		name    string
		enabled bool
		add     func(*Component)
	}{
		{"jupyterHub", spec.JupyterHub.Enabled, s.jupyterHub},
		{"airFlow", spec.Airflow.Enabled, s.airflow},
		{"mlFlow", spec.MLflow.Enabled, s.mlflow},
		{"kubeRay", spec.KubeRay.Enabled, s.kubeRay},
		{"kserve", spec.KServe.Enabled, s.kserve},
		{"postgreSQL", spec.PostgreSQL.Enabled, s.postgreSQL},
		{"minIO", spec.MinIO.Enabled, s.minIO},
	} {
		if c.enabled {
			s.component(c.name, c.add)
		}
	}
	s.prerequisites()
	return s.plan()
}

// A stack is a plan in the making.
type stack struct {
	*charts.Builder

	spec   *v1alpha1.MLClusterSpec
	target Target

	components []Component
	// ends holds, for each component, the number of releases up to its last.
	ends []int

	// What the components have asked for.
	databases []builtInDatabase
	users     []minIOUser
	needed    map[string]bool
}

func newStack(target Target, cat *catalogv1.CatalogSpec) *stack {
	s := &stack{Builder: &charts.Builder{Catalog: cat, Minor: target.Minor, Hosted: target.Hosted}, target: target, needed: map[string]bool{}}
	if target.isHost() && !cat.AllowHostAddons {
		s.Warn("HostAddonsNotAllowed", "without clusterRef this installs into the host, which the Catalog does not allow: set clusterRef, or allowHostAddons in the Catalog")
	}
	return s
}

// component gives a name to the releases that add adds.
func (s *stack) component(name string, add func(*Component)) {
	c := Component{Name: name}
	add(&c)
	if c.Missing != "" {
		s.Warn("MissingBackend", "%s", c.Missing)
	}
	s.components = append(s.components, c)
	s.ends = append(s.ends, s.Len())
}

func (s *stack) plan() (Plan, error) {
	all, err := s.Plan()
	if err != nil {
		return Plan{}, err
	}
	start, keys := 0, map[string]string{}
	for i, end := range s.ends {
		for _, release := range all.Releases[start:end] {
			s.components[i].Releases = append(s.components[i].Releases, release.Params)
			keys[release.Params.ReleaseName] = release.Chart
		}
		start = end
	}
	return Plan{Components: s.components, Warnings: all.Warnings, Charts: keys}, nil
}
