// Package ml composes an MLCluster or an MLInfrastructure, of any variant, into
// Addons. It says what should exist, all in one call; the provider says when.
package ml

import (
	"fmt"
	"path"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	stack "github.com/skerry-dev/skerry/internal/charts/ml"
)

// The claims on a target, of which each has one holder whatever its variant.
const (
	claimCluster        = "MLCluster"
	claimInfrastructure = "MLInfrastructure"
)

// New returns the function.
func New() *compose.Function { return &compose.Function{Compose: Compose} }

// Compose turns an MLCluster or an MLInfrastructure into its Addons and its status.
func Compose(in *compose.Input) (compose.Outcome, error) {
	cluster, infrastructure, err := readSpecs(in)
	if err != nil {
		return compose.Outcome{}, err
	}
	claim := claimCluster
	if strings.HasSuffix(in.Kind.Kind, claimInfrastructure) {
		claim = claimInfrastructure
	}

	var plan stack.Plan
	t, refusal := findTarget(in, cluster.ClusterRef)
	switch {
	case refusal != nil:
	case claim == claimCluster:
		t.SharedStorage = t.hasSharedStorage()
		plan, refusal = stack.Cluster(&cluster, t.Target, &in.Catalog.CatalogSpec)
	default:
		plan, refusal = planInfrastructure(in, &infrastructure, t)
	}

	r := &report{in: in, absent: t.absent}
	r.WarningDetails = plan.Warnings
	if refusal != nil {
		return r.refused(refusal)
	}
	holder := &infra.AddonClaim{Name: claim, Holder: fmt.Sprintf("%s %s", in.Owner.Kind, path.Join(in.Owner.Namespace, in.Owner.Name))}
	for _, c := range plan.Components {
		if c.Host != "" && strings.Contains(t.unrouted, c.Host) {
			c.Unserved = fmt.Sprintf("%s is not routed: choose another mlBaseDomain (%s)", c.Name, t.unrouted)
			r.WarningDetails = append(r.WarningDetails, infra.Warnf("HostNotRouted", "%s", c.Unserved))
		}
		r.component(c, addonsOf(in, c, plan.Charts, t, holder))
	}
	return r.outcome(nil)
}

// addonsOf returns a component's Addons. Their keys are component/release.
func addonsOf(in *compose.Input, c stack.Component, charts map[string]string, t target, claim *infra.AddonClaim) []compose.Child {
	var children []compose.Child
	for _, release := range c.Releases {
		release.Claim = claim
		t.aim(&release)
		children = append(children, in.Stage(addon(in, c.Name+"/"+release.ReleaseName, release), charts[release.ReleaseName]))
	}
	if c.Host != "" && t.controlPlane != "" {
		children[len(children)-1].Annotations[infra.AnnotationRoutedHosts] = c.Host
	}
	return children
}

// addon is namespaced for a namespaced kind. Otherwise it is cluster-scoped,
// which lets it read Secrets in one namespace for a cluster in another.
func addon(in *compose.Input, key string, release infra.AddonParameters) compose.Child {
	name := in.Owner.Addon(release.ReleaseName)
	if in.Owner.Namespace != "" {
		return in.Managed(key, infra.AddonKind, name, release)
	}
	child := in.NewChild(key, clusterinfra.GroupVersion.WithKind(infra.AddonKind), name, struct {
		clusterinfra.Placement
		ForProvider infra.AddonParameters `json:"forProvider"`
	}{clusterinfra.Placement{TargetNamespace: in.Catalog.ML.SourceNamespace}, release})
	child.Annotations[meta.AnnotationKeyExternalName] = name
	return child
}
